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
import org.apache.lucene.analysis.Analyzer;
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
import org.apache.lucene.search.CombinedFieldQuery;
import org.apache.lucene.search.DocIdSetIterator;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.LeafCollector;
import org.apache.lucene.search.PhraseQuery;
import org.apache.lucene.search.Query;
import org.apache.lucene.search.Scorable;
import org.apache.lucene.search.ScoreDoc;
import org.apache.lucene.search.ScoreMode;
import org.apache.lucene.search.Scorer;
import org.apache.lucene.search.ScorerSupplier;
import org.apache.lucene.search.TermQuery;
import org.apache.lucene.search.TopScoreDocCollector;
import org.apache.lucene.search.TopScoreDocCollectorManager;
import org.apache.lucene.search.Weight;
import org.apache.lucene.util.Bits;
import org.apache.lucene.util.QueryBuilder;

/**
 * Whole searches, each in one call. The methods are static, and return only numbers and text, so
 * that Python's threads may call them at once: see `in_turn` in java.py.
 *
 * <p>A query is given as weighted terms of `contents`, a weight for that field and one for
 * `expansion`, and lines as for {@link #sum}. With an expansion weight it is BM25F over both.
 */
public final class Searches {
  private static final String CONTENTS = "contents";
  /** A filter that allows less than this leads the search. Any other only turns matches away. */
  private static final double LEADING_SHARE = 0.5;

  private Searches() {}

  /** Each hit's document number and score, as an int and a float. {@code among} may be null. */
  public static byte[] top(
      Index index, String[] terms, float[] weights, float[] fields, String added,
      float k1, float b, Among among, int count) throws IOException {
    IndexSearcher searcher = index.searcher(k1, b);
    Query query = query(terms, weights, fields, added);
    boolean leads = among != null && among.share < LEADING_SHARE;
    if (leads) query = new BooleanQuery.Builder().add(query, Occur.MUST).add(among, Occur.FILTER).build();
    Weight weight = searcher.createWeight(searcher.rewrite(query), ScoreMode.TOP_SCORES, 1);
    TopScoreDocCollector best = new TopScoreDocCollectorManager(count, count).newCollector();
    for (LeafReaderContext leaf : index.reader.leaves()) {
      ScorerSupplier scorers = among != null && among.counts[leaf.ord] == 0 ? null : weight.scorerSupplier(leaf);
      if (scorers == null) continue;
      scorers.setTopLevelScoringClause();
      Bits accepted = among == null ? leaf.reader().getLiveDocs() : leads ? null : among.bits[leaf.ord];
      scorers.bulkScorer().score(best.getLeafCollector(leaf), accepted, 0, DocIdSetIterator.NO_MORE_DOCS);
    }
    ScoreDoc[] hits = best.topDocs().scoreDocs;
    ByteBuffer packed = ByteBuffer.allocate((Integer.BYTES + Float.BYTES) * hits.length);
    packed.order(ByteOrder.nativeOrder());
    for (ScoreDoc hit : hits) packed.putInt(hit.doc).putFloat(hit.score);
    return packed.array();
  }

  /** The score of each of these documents, which are in order. It is 0 where there is no match. */
  public static float[] scores(
      Index index, String[] terms, float[] weights, float[] fields, String added,
      float k1, float b, int[] numbers) throws IOException {
    IndexSearcher searcher = index.searcher(k1, b);
    Query query = searcher.rewrite(query(terms, weights, fields, added));
    Weight weight = searcher.createWeight(query, ScoreMode.COMPLETE, 1);
    float[] scores = new float[numbers.length];
    int n = 0;
    for (LeafReaderContext leaf : index.reader.leaves()) {
      int end = leaf.docBase + leaf.reader().maxDoc();
      Scorer scorer = n < numbers.length && numbers[n] < end ? weight.scorer(leaf) : null;
      DocIdSetIterator matches = scorer == null ? DocIdSetIterator.empty() : scorer.iterator();
      for (; n < numbers.length && numbers[n] < end; n++) {
        int wanted = numbers[n] - leaf.docBase;
        if (matches.docID() < wanted) matches.advance(wanted);
        if (matches.docID() == wanted) scores[n] = scorer.score();
      }
    }
    return scores;
  }

  /** As {@link #matching}, for the documents that have these words in order. */
  public static byte[] withPhrase(Index index, Analyzer analyzer, String field, String text) throws IOException {
    Query phrase = new QueryBuilder(analyzer).createPhraseQuery(field, text);
    return matching(index, phrase == null ? new BooleanQuery.Builder().build() : phrase);
  }

  /** A bit for each document that says whether it matches, and one more. */
  static byte[] matching(Index index, Query query) throws IOException {
    IndexSearcher searcher = index.searcher(-1, 0);
    Weight weight = searcher.createWeight(searcher.rewrite(query), ScoreMode.COMPLETE_NO_SCORES, 1);
    BitSet found = new BitSet(index.reader.maxDoc());
    for (LeafReaderContext leaf : index.reader.leaves()) {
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
      scorer.score(each, leaf.reader().getLiveDocs(), 0, DocIdSetIterator.NO_MORE_DOCS);
    }
    found.set(index.reader.maxDoc()); // Or the zeros at the end would be left out.
    return found.toByteArray();
  }

  private static Query query(String[] terms, float[] weights, float[] fields, String added) {
    BooleanQuery.Builder all = new BooleanQuery.Builder();
    for (int n = 0; n < terms.length; n++) {
      Query clause = fields[1] == 0
          ? new TermQuery(new Term(CONTENTS, terms[n]))
          : new CombinedFieldQuery.Builder(terms[n]).addField(CONTENTS, fields[0]).addField("expansion", fields[1]).build();
      all.add(weights[n] == 1 ? clause : new BoostQuery(clause, weights[n]), Occur.SHOULD);
    }
    if (!added.isEmpty()) all.add(sum(added), Occur.SHOULD);
    return all.build();
  }

  /**
   * A sum of clauses, one to a line: a language, a field, a weight, a slop and terms, with spaces
   * between. Several terms are a phrase. A clause counts only in its language, unless that is `*`.
   */
  private static Query sum(String clauses) {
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
      if (!language.equals("*")) {
        group.add(new TermQuery(new Term("language", language)), Occur.FILTER);
        group.setMinimumNumberShouldMatch(1);
      }
      sum.add(group.build(), Occur.SHOULD);
    });
    return sum.build();
  }

  public static String[] values(Index index, String field) throws IOException {
    List<String> values = new ArrayList<>();
    Terms terms = MultiTerms.getTerms(index.reader, field);
    TermsEnum each = terms == null ? TermsEnum.EMPTY : terms.iterator();
    while (each.next() != null) values.add(each.term().utf8ToString());
    for (String value : List.copyOf(values)) if (Index.frequency(index, field, value) == 0) values.remove(value);
    return values.toArray(String[]::new);
  }

  public static String[] contents(Index index, int[] numbers) throws IOException {
    StoredFields stored = index.reader.storedFields();
    String[] texts = new String[numbers.length];
    for (int n = 0; n < numbers.length; n++) texts[n] = stored.document(numbers[n]).get(CONTENTS);
    return texts;
  }
}
