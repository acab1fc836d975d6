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
import org.apache.lucene.index.MultiDocValues;
import org.apache.lucene.index.NumericDocValues;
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

  public Batches(IndexWriter writer, int threads) {
    this.writer = writer;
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
  public void drain(int most) throws Throwable {
    try {
      while (pending.size() > most) pending.remove().get();
    } catch (ExecutionException failure) {
      Throwable tragedy = writer.getTragicException(); // A full disk closes the writer for all.
      throw tragedy == null ? failure.getCause() : tragedy;
    }
  }

  public void close() {
    pool.close();
  }

  /** The key of each document, in Lucene's order. */
  public byte[] keys() throws IOException {
    try (DirectoryReader reader = DirectoryReader.open(writer.getDirectory())) {
      ByteBuffer keys = view(new byte[Math.multiplyExact(Long.BYTES, reader.maxDoc())]);
      NumericDocValues values = MultiDocValues.getNumericValues(reader, "key");
      while (keys.hasRemaining()) {
        values.nextDoc();
        keys.putLong(values.longValue());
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
        document.add(field(column, cell, language));
        if (column.raw()) document.add(new BinaryDocValuesField(column.field(), new BytesRef(cell)));
      }
      writer.addDocument(document);
    }
    return null;
  }

  private Field field(Column column, String text, String language) {
    return new Field(column.field(), text, column.type()) {
      @Override
      public TokenStream tokenStream(Analyzer usual, TokenStream reuse) {
        return super.tokenStream(column.byLanguage() ? analyzers.get(language) : usual, reuse);
      }
    };
  }

  private static String cell(ByteBuffer offsets, byte[] text, int number) {
    int start = offsets.getInt(Integer.BYTES * number);
    return new String(text, start, offsets.getInt(Integer.BYTES * (number + 1)) - start, UTF_8);
  }

  private static ByteBuffer view(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
  }
}
