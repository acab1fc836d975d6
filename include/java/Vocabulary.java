package passagework;

import java.io.IOException;
import java.util.BitSet;
import org.apache.lucene.index.IndexReader;
import org.apache.lucene.index.MultiTerms;
import org.apache.lucene.index.PostingsEnum;
import org.apache.lucene.index.Term;
import org.apache.lucene.index.Terms;
import org.apache.lucene.index.TermsEnum;
import org.apache.lucene.search.FuzzyTermsEnum;
import org.apache.lucene.util.BytesRef;
import org.apache.lucene.util.StringHelper;

/** The words of the documents that a caller may see. The others' words do not exist for it. */
public final class Vocabulary {
  private static final int MOST_TERMS = 5000;
  private static final int MOST_COUNTED = 1000;
  private final Index index;
  private final IndexReader reader;
  private final BitSet visible;

  /** {@code visible} has a bit for each document, or is empty if all may be seen. */
  public Vocabulary(Index index, byte[] visible) {
    this.index = index;
    reader = index.reader;
    this.visible = visible.length == 0 ? null : BitSet.valueOf(visible);
  }

  public boolean has(String field, String word) throws IOException {
    Terms terms = MultiTerms.getTerms(reader, field);
    TermsEnum each = terms == null ? null : terms.iterator();
    return each != null && each.seekExact(new BytesRef(word)) && count(field, each, 1) > 0;
  }

  /** A line for each word that starts so: the word, 1, and how many documents have it. */
  public String starting(String field, String prefix) throws IOException {
    StringBuilder lines = new StringBuilder();
    Terms terms = MultiTerms.getTerms(reader, field);
    TermsEnum each = terms == null ? TermsEnum.EMPTY : terms.iterator();
    BytesRef start = new BytesRef(prefix);
    BytesRef word = each.seekCeil(start) == TermsEnum.SeekStatus.END ? null : each.term();
    for (int n = 0; n < MOST_TERMS && word != null && StringHelper.startsWith(word, start); word = each.next()) {
      n += add(lines, field, each, 1);
    }
    return lines.toString();
  }

  /** A line for each word within so many edits: the word, how alike it is, and its count. */
  public String near(String field, String word, int edits) throws IOException {
    StringBuilder lines = new StringBuilder();
    Terms terms = MultiTerms.getTerms(reader, field);
    if (terms == null) return "";
    FuzzyTermsEnum each = new FuzzyTermsEnum(terms, new Term(field, word), edits, 0, true);
    while (each.next() != null) add(lines, field, each, each.getBoost());
    return lines.toString();
  }

  private int add(StringBuilder lines, String field, TermsEnum word, float likeness) throws IOException {
    int count = count(field, word, MOST_COUNTED);
    if (count == 0) return 0;
    lines.append(word.term().utf8ToString()).append(' ').append(likeness).append(' ').append(count).append('\n');
    return 1;
  }

  private int count(String field, TermsEnum word, int most) throws IOException {
    if (visible == null) return word.docFreq() - index.deletedWith(new Term(field, word.term()));
    PostingsEnum documents = word.postings(null, PostingsEnum.NONE);
    int count = 0;
    while (count < most && documents.nextDoc() != PostingsEnum.NO_MORE_DOCS) {
      if (visible.get(documents.docID())) count++;
    }
    return count;
  }
}
