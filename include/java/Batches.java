package passagework;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.analysis.TokenFilter;
import org.apache.lucene.analysis.TokenStream;
import org.apache.lucene.document.BinaryDocValuesField;
import org.apache.lucene.document.Document;
import org.apache.lucene.document.Field;
import org.apache.lucene.document.FieldType;
import org.apache.lucene.document.NumericDocValuesField;
import org.apache.lucene.document.StringField;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.index.IndexOptions;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.MultiBits;
import org.apache.lucene.index.MultiDocValues;
import org.apache.lucene.index.NumericDocValues;
import org.apache.lucene.store.Directory;
import org.apache.lucene.util.Bits;
import org.apache.lucene.util.BytesRef;

/** Indexes batches of Arrow columns on several threads, which Python cannot do through pyjnius. */
public final class Batches {
  private record Column(String field, FieldType type, boolean raw, boolean byLanguage) {}

  private final IndexWriter writer;
  private final int threads;
  private final ExecutorService pool;
  private final ArrayDeque<Future<?>> pending = new ArrayDeque<>();
  private final List<Column> columns = new ArrayList<>();
  private final Map<String, Analyzer> analyzers = new ConcurrentHashMap<>();

  /** Creates an index, or changes the one in the folder. */
  public Batches(String folder, Analyzer analyzer, int threads, double bufferMB) throws IOException {
    writer = Merging.writer(folder, analyzer, threads, bufferMB);
    this.threads = threads;
    pool = Executors.newFixedThreadPool(threads, Thread.ofPlatform().daemon().factory());
  }

  /** Declares the next column, as `Field` in lucene_writer.py describes it. */
  public void column(String field, boolean positions, boolean stored, boolean norms, boolean raw, boolean byLanguage) {
    FieldType type = new FieldType();
    type.setIndexOptions(positions ? IndexOptions.DOCS_AND_FREQS_AND_POSITIONS : IndexOptions.DOCS_AND_FREQS);
    if (raw) type.setIndexOptions(IndexOptions.DOCS);
    type.setStored(stored);
    type.setOmitNorms(!norms);
    columns.add(new Column(field, type, raw, byLanguage));
  }

  public void language(String code, Analyzer analyzer) {
    analyzers.put(code, analyzer);
  }

  /** {@code text} is a string column of all ids, then all languages, then each declared column. */
  public void add(byte[] keys, byte[] offsets, byte[] text) throws Throwable {
    pending.add(pool.submit(() -> index(view(keys), view(offsets), text)));
    drain(2 * threads);
  }

  /** Waits until at most this many batches are in hand, and throws what any of them threw. */
  private void drain(int most) throws Throwable {
    try {
      while (pending.size() > most) pending.remove().get();
    } catch (ExecutionException failure) {
      throw causeOf(failure.getCause());
    }
  }

  /** A full disk closes the writer for all, and the others then say only that it is closed. */
  private Throwable causeOf(Throwable failure) {
    return writer.getTragicException() == null ? failure : writer.getTragicException();
  }

  public void delete(byte[] keys) throws IOException {
    long[] each = new long[keys.length / Long.BYTES];
    view(keys).asLongBuffer().get(each);
    writer.deleteDocuments(NumericDocValuesField.newSlowSetQuery("key", each));
  }

  /** Takes in another index's segments as they are, by hard links. */
  public void adopt(String folder) throws IOException {
    try (Directory partition = Merging.directory(folder)) {
      writer.addIndexes(partition);
    }
  }

  public void close() throws IOException {
    pool.close();
    writer.close();
  }

  /** Returns the key of each document, in Lucene's order. A deleted one has -1. */
  public byte[] commit(boolean keepsDeletions) throws Throwable {
    drain(0);
    try {
      Merging.commit(writer, keepsDeletions);
    } catch (IOException | IllegalStateException failure) {
      throw causeOf(failure);
    }
    try (DirectoryReader reader = DirectoryReader.open(writer.getDirectory())) {
      ByteBuffer keys = view(new byte[Math.multiplyExact(Long.BYTES, reader.maxDoc())]);
      NumericDocValues values = MultiDocValues.getNumericValues(reader, "key");
      Bits live = MultiBits.getLiveDocs(reader);
      while (keys.hasRemaining()) {
        int number = values.nextDoc();
        keys.putLong(live == null || live.get(number) ? values.longValue() : -1);
      }
      return keys.array();
    }
  }

  private Void index(ByteBuffer keys, ByteBuffer offsets, byte[] text) throws IOException {
    int count = keys.capacity() / Long.BYTES;
    for (int row = 0; row < count; row++) {
      String id = cell(offsets, text, row);
      String language = cell(offsets, text, count + row);
      Document document = new Document();
      document.add(new StringField("id", id, Field.Store.YES));
      document.add(new BinaryDocValuesField("id", new BytesRef(id))); // Anserini sorts ties by it.
      document.add(new NumericDocValuesField("key", keys.getLong()));
      if (!language.isEmpty()) document.add(new StringField("language", language, Field.Store.NO));
      for (int n = 0; n < columns.size(); n++) {
        Column column = columns.get(n);
        String cell = cell(offsets, text, (2 + n) * count + row);
        Length length = new Length(column.field());
        document.add(field(column, cell, language, column.type().omitNorms() ? null : length));
        if (!column.type().omitNorms()) document.add(length);
        if (column.raw()) document.add(new BinaryDocValuesField(column.field(), new BytesRef(cell)));
      }
      writer.addDocument(document);
    }
    return null;
  }

  private Field field(Column column, String text, String language, Length length) {
    return new Field(column.field(), text, column.type()) {
      @Override
      public TokenStream tokenStream(Analyzer usual, TokenStream reuse) {
        TokenStream tokens = super.tokenStream(column.byLanguage() ? analyzers.get(language) : usual, null);
        return length == null ? tokens : length.counting(tokens);
      }
    };
  }

  /** A field's number of tokens. Lucene asks for it after it has read the field, which comes first. */
  private static final class Length extends Field {
    private long count;

    Length(String field) {
      super(field + Index.LENGTH, NumericDocValuesField.TYPE);
    }

    @Override
    public Number numericValue() {
      return count;
    }

    TokenStream counting(TokenStream tokens) {
      return new TokenFilter(tokens) {
        @Override
        public final boolean incrementToken() throws IOException {
          boolean more = input.incrementToken();
          if (more) count++;
          return more;
        }
      };
    }
  }

  private static String cell(ByteBuffer offsets, byte[] text, int number) {
    int start = offsets.getInt(Integer.BYTES * number);
    return new String(text, start, offsets.getInt(Integer.BYTES * (number + 1)) - start, UTF_8);
  }

  private static ByteBuffer view(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
  }
}
