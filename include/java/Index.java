package passagework;

import io.anserini.search.similarity.ImpactSimilarity;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.index.LeafReader;
import org.apache.lucene.index.LeafReaderContext;
import org.apache.lucene.index.NumericDocValues;
import org.apache.lucene.index.PostingsEnum;
import org.apache.lucene.index.Term;
import org.apache.lucene.search.CollectionStatistics;
import org.apache.lucene.search.DocIdSetIterator;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.TermStatistics;
import org.apache.lucene.search.similarities.BM25Similarity;
import org.apache.lucene.store.Directory;
import org.apache.lucene.util.BitSetIterator;
import org.apache.lucene.util.Bits;
import org.apache.lucene.util.BytesRef;
import org.apache.lucene.util.FixedBitSet;

/**
 * An open index. Lucene counts deleted documents in its statistics until their segment is merged.
 * These statistics leave them out, so the scores are those of an index that never had them.
 */
public final class Index {
  /** After a field's name, the doc value that has its exact number of tokens. */
  static final String LENGTH = ".length";
  private static final int MOST_REMEMBERED = 200_000;

  private record Totals(long documents, long tokens) {}

  final DirectoryReader reader;
  /** For each segment, or null if it has none. */
  private final FixedBitSet[] deleted;
  private final Map<Term, Integer> deletedWithTerm = new ConcurrentHashMap<>();
  private final Map<String, Totals> deletedInField = new ConcurrentHashMap<>();
  private final Map<List<Float>, IndexSearcher> searchers = new ConcurrentHashMap<>();

  public Index(Directory directory) throws IOException {
    IndexSearcher.setMaxClauseCount(1 << 20);
    reader = DirectoryReader.open(directory);
    deleted = new FixedBitSet[reader.leaves().size()];
    for (LeafReaderContext leaf : reader.leaves()) {
      Bits live = leaf.reader().getLiveDocs();
      if (live == null) continue;
      deleted[leaf.ord] = FixedBitSet.copyOf(live);
      deleted[leaf.ord].flip(0, live.length());
    }
  }

  public static void close(Index index) throws IOException {
    index.reader.close();
  }

  /** The number of documents that have the term. */
  public static int frequency(Index index, String field, String text) throws IOException {
    Term term = new Term(field, text);
    return index.reader.docFreq(term) - index.deletedWith(term);
  }

  /** The number of tokens in a field, over all documents. */
  public static long tokens(Index index, String field) throws IOException {
    return index.reader.getSumTotalTermFreq(field) - index.deletedIn(field).tokens();
  }

  /** With BM25, or with impacts if k1 is negative. */
  IndexSearcher searcher(float k1, float b) {
    return searchers.computeIfAbsent(List.of(k1, b), unused -> {
      IndexSearcher searcher = reader.hasDeletions() ? new Corrected() : new IndexSearcher(reader);
      searcher.setSimilarity(k1 < 0 ? new ImpactSimilarity() : new BM25Similarity(k1, b));
      return searcher;
    });
  }

  int deletedWith(Term term) throws IOException {
    Integer known = reader.hasDeletions() ? deletedWithTerm.get(term) : Integer.valueOf(0);
    if (known != null) return known;
    int count = 0;
    for (LeafReaderContext leaf : reader.leaves()) {
      if (deleted[leaf.ord] != null) count += countIn(leaf.reader(), term, deleted[leaf.ord]);
    }
    if (deletedWithTerm.size() >= MOST_REMEMBERED) deletedWithTerm.clear();
    deletedWithTerm.put(new Term(term.field(), BytesRef.deepCopyOf(term.bytes())), count);
    return count;
  }

  private static int countIn(LeafReader segment, Term term, FixedBitSet wanted) throws IOException {
    PostingsEnum having = segment.postings(term, PostingsEnum.NONE);
    int count = 0, number = having == null ? DocIdSetIterator.NO_MORE_DOCS : having.nextDoc();
    while (number != DocIdSetIterator.NO_MORE_DOCS) {
      int next = wanted.nextSetBit(number);
      if (next == number) count++;
      number = next == number ? having.nextDoc() : having.advance(next);
    }
    return count;
  }

  private Totals deletedIn(String field) throws IOException {
    Totals known = deletedInField.get(field);
    if (known != null) return known;
    long documents = 0, tokens = 0;
    for (LeafReaderContext leaf : reader.leaves()) {
      NumericDocValues lengths = leaf.reader().getNumericDocValues(field + LENGTH);
      if (deleted[leaf.ord] == null || lengths == null) continue;
      DocIdSetIterator each = new BitSetIterator(deleted[leaf.ord], 0);
      while (each.nextDoc() != DocIdSetIterator.NO_MORE_DOCS) {
        long length = lengths.advanceExact(each.docID()) ? lengths.longValue() : 0;
        documents += Long.signum(length);
        tokens += length;
      }
    }
    deletedInField.put(field, known = new Totals(documents, tokens));
    return known;
  }

  /** Lucene takes no count under 1. One would be 0 only where nothing is left to be scored. */
  private final class Corrected extends IndexSearcher {
    Corrected() {
      super(reader);
    }

    @Override
    public TermStatistics termStatistics(Term term, int documents, long tokens) throws IOException {
      return new TermStatistics(term.bytes(), Math.max(1, documents - deletedWith(term)), tokens);
    }

    @Override
    public CollectionStatistics collectionStatistics(String field) throws IOException {
      CollectionStatistics all = super.collectionStatistics(field);
      if (all == null) return null;
      Totals gone = deletedIn(field);
      long documents = Math.max(1, all.docCount() - gone.documents());
      long tokens = Math.max(documents, all.sumTotalTermFreq() - gone.tokens());
      return new CollectionStatistics(field, all.maxDoc(), documents, tokens, documents);
    }
  }
}
