package passagework;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.lucene.index.IndexReader;
import org.apache.lucene.index.LeafReaderContext;
import org.apache.lucene.index.MultiTerms;
import org.apache.lucene.index.StoredFields;
import org.apache.lucene.index.Term;
import org.apache.lucene.index.Terms;
import org.apache.lucene.index.TermsEnum;
import org.apache.lucene.search.BooleanClause.Occur;
import org.apache.lucene.search.BooleanQuery;
import org.apache.lucene.search.BoostQuery;
import org.apache.lucene.search.BulkScorer;
import org.apache.lucene.search.DocIdSetIterator;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.LeafCollector;
import org.apache.lucene.search.PhraseQuery;
import org.apache.lucene.search.Query;
import org.apache.lucene.search.Scorable;
import org.apache.lucene.search.ScoreDoc;
import org.apache.lucene.search.ScoreMode;
import org.apache.lucene.search.Scorer;
import org.apache.lucene.search.TermQuery;
import org.apache.lucene.search.Weight;

/** Loops over hits and clauses, so that Python crosses into Java once and not for each of them. */
public final class Searches {
  private Searches() {}

  /** Each hit's document number and score, as an int and a float. */
  public static byte[] top(IndexSearcher searcher, Query query, int count) throws IOException {
    ScoreDoc[] hits = searcher.search(query, count).scoreDocs;
    ByteBuffer packed = ByteBuffer.allocate((Integer.BYTES + Float.BYTES) * hits.length);
    packed.order(ByteOrder.nativeOrder());
    for (ScoreDoc hit : hits) packed.putInt(hit.doc).putFloat(hit.score);
    return packed.array();
  }

  /** A bit for each document that says whether it matches, and one more. */
  public static byte[] matching(IndexSearcher searcher, Query query) throws IOException {
    Weight weight = searcher.createWeight(searcher.rewrite(query), ScoreMode.COMPLETE_NO_SCORES, 1);
    BitSet found = new BitSet(searcher.getIndexReader().maxDoc());
    for (LeafReaderContext leaf : searcher.getIndexReader().leaves()) {
      BulkScorer scorer = weight.bulkScorer(leaf);
      if (scorer == null) continue;
      LeafCollector each = new LeafCollector() {
        @Override
        public void setScorer(Scorable unused) {}

        @Override
        public void collect(int number) {
          found.set(leaf.docBase + number);
        }
      };
      scorer.score(each, null, 0, DocIdSetIterator.NO_MORE_DOCS);
    }
    found.set(searcher.getIndexReader().maxDoc()); // Or the zeros at the end would be left out.
    return found.toByteArray();
  }

  /** The score of each of these documents, which are in order. It is 0 where there is no match. */
  public static float[] scores(IndexSearcher searcher, Query query, int[] numbers) throws IOException {
    Weight weight = searcher.createWeight(searcher.rewrite(query), ScoreMode.COMPLETE, 1);
    float[] scores = new float[numbers.length];
    int n = 0;
    for (LeafReaderContext leaf : searcher.getIndexReader().leaves()) {
      Scorer scorer = weight.scorer(leaf);
      DocIdSetIterator matches = scorer == null ? DocIdSetIterator.empty() : scorer.iterator();
      for (; n < numbers.length && numbers[n] < leaf.docBase + leaf.reader().maxDoc(); n++) {
        int wanted = numbers[n] - leaf.docBase;
        if (matches.docID() < wanted) matches.advance(wanted);
        if (matches.docID() == wanted) scores[n] = scorer.score();
      }
    }
    return scores;
  }

  /**
   * A sum of clauses, one to a line: a language, a field, a weight, a slop and terms, with spaces
   * between. Several terms are a phrase. With {@code byLanguage}, a clause counts only in its language.
   */
  public static Query sum(String clauses, boolean byLanguage) {
    Map<String, BooleanQuery.Builder> groups = new TreeMap<>();
    for (String line : clauses.split("\n")) {
      String[] parts = line.split(" ");
      String[] terms = Arrays.copyOfRange(parts, 4, parts.length);
      Query clause = new PhraseQuery(Integer.parseInt(parts[3]), parts[1], terms);
      groups
          .computeIfAbsent(parts[0], language -> new BooleanQuery.Builder())
          .add(new BoostQuery(clause, Float.parseFloat(parts[2])), Occur.SHOULD);
    }
    BooleanQuery.Builder sum = new BooleanQuery.Builder();
    groups.forEach((language, group) -> {
      if (byLanguage) {
        group.add(new TermQuery(new Term("language", language)), Occur.FILTER);
        group.setMinimumNumberShouldMatch(1);
      }
      sum.add(group.build(), Occur.SHOULD);
    });
    return sum.build();
  }

  public static String[] values(IndexReader reader, String field) throws IOException {
    List<String> values = new ArrayList<>();
    Terms terms = MultiTerms.getTerms(reader, field);
    TermsEnum each = terms == null ? TermsEnum.EMPTY : terms.iterator();
    while (each.next() != null) values.add(each.term().utf8ToString());
    return values.toArray(String[]::new);
  }

  public static String[] contents(IndexReader reader, int[] numbers) throws IOException {
    StoredFields stored = reader.storedFields();
    String[] texts = new String[numbers.length];
    for (int n = 0; n < numbers.length; n++) texts[n] = stored.document(numbers[n]).get("contents");
    return texts;
  }
}
