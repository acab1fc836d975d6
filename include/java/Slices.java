package passagework;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.analysis.Tokenizer;
import org.apache.lucene.analysis.tokenattributes.BytesTermAttribute;
import org.apache.lucene.index.BinaryDocValues;
import org.apache.lucene.index.LeafReaderContext;
import org.apache.lucene.index.Term;
import org.apache.lucene.search.BooleanClause.Occur;
import org.apache.lucene.search.BooleanQuery;
import org.apache.lucene.search.MatchAllDocsQuery;
import org.apache.lucene.search.PrefixQuery;
import org.apache.lucene.search.Query;
import org.apache.lucene.search.TermQuery;
import org.apache.lucene.util.BitUtil;
import org.apache.lucene.util.BytesRef;

/**
 * Exact search. A slice of text is indexed by each run of three bytes in its lower-case UTF-8.
 *
 * <p>What a match needs is given as strings, one to a line, in groups with an empty line between.
 * A slice must hold one string of each group.
 */
public final class Slices extends Analyzer {
  private static final String FIELD = "text";
  private static final long ONES = 0x0101010101010101L;
  private static final int MOST_BYTES = 8 << 20;

  @Override
  protected TokenStreamComponents createComponents(String field) {
    return new TokenStreamComponents(new Trigrams());
  }

  /** As {@link Searches#matching}: every slice that holds what is needed, and some that do not. */
  public static byte[] candidates(Index index, String needs) throws IOException {
    BooleanQuery.Builder all = new BooleanQuery.Builder().add(MatchAllDocsQuery.INSTANCE, Occur.FILTER);
    for (List<String> group : groups(needs)) {
      BooleanQuery.Builder any = new BooleanQuery.Builder();
      for (String needle : group) any.add(holding(needle.getBytes(ISO_8859_1)), Occur.SHOULD);
      all.add(any.build(), Occur.FILTER);
    }
    return Searches.matching(index, all.build());
  }

  /**
   * Reads these slices, which are in order, until it has read enough for one call. Returns how many
   * it read and then, for each that holds what is needed, its number, offset, size and text.
   */
  public static byte[] read(Index index, String needs, byte[] wanted) throws IOException {
    List<List<String>> groups = groups(needs);
    ByteBuffer numbers = ByteBuffer.wrap(wanted).order(ByteOrder.nativeOrder());
    ByteArrayOutputStream held = new ByteArrayOutputStream();
    held.writeBytes(ints(0));
    // Other letters are slow to fold, and only two oddities, such as the Kelvin sign, become ASCII.
    boolean isPlain = needs.chars().allMatch(unit -> unit < 128);
    long size = 0;
    for (LeafReaderContext leaf : index.reader.leaves()) {
      BinaryDocValues texts = null, offsets = null;
      int end = leaf.docBase + leaf.reader().maxDoc();
      while (size < MOST_BYTES && numbers.hasRemaining() && numbers.getInt(numbers.position()) < end) {
        if (texts == null) {
          texts = leaf.reader().getBinaryDocValues(FIELD);
          offsets = leaf.reader().getBinaryDocValues("id");
        }
        int number = numbers.getInt();
        texts.advanceExact(number - leaf.docBase);
        BytesRef text = texts.binaryValue();
        size += text.length;
        String folded = new String(isPlain ? foldAscii(text) : fold(text), ISO_8859_1);
        if (holds(folded, groups)) {
          offsets.advanceExact(number - leaf.docBase);
          int offset = Integer.parseInt(offsets.binaryValue().utf8ToString());
          held.writeBytes(ints(number, offset, text.length));
          held.write(text.bytes, text.offset, text.length);
        }
      }
    }
    return ByteBuffer.wrap(held.toByteArray()).put(ints(numbers.position() / Integer.BYTES)).array();
  }

  private static boolean holds(String text, List<List<String>> groups) {
    for (List<String> group : groups) {
      boolean any = false;
      for (String needle : group) any = any || text.contains(needle);
      if (!any) return false;
    }
    return true;
  }

  private static Query holding(byte[] needle) {
    if (needle.length < 2) return MatchAllDocsQuery.INSTANCE;
    if (needle.length == 2) return new PrefixQuery(new Term(FIELD, new BytesRef(needle)));
    BooleanQuery.Builder all = new BooleanQuery.Builder();
    for (int at = 0; at + 3 <= needle.length; at++) {
      all.add(new TermQuery(new Term(FIELD, new BytesRef(needle, at, 3))), Occur.FILTER);
    }
    return all.build();
  }

  /** Each string has a character for each byte, so that String's fast search can be used. */
  private static List<List<String>> groups(String needs) {
    String folded = new String(fold(new BytesRef(needs)), ISO_8859_1);
    return Arrays.stream(folded.split("\n\n"))
        .filter(group -> !group.isEmpty())
        .map(group -> List.of(group.split("\n")))
        .toList();
  }

  /** Eight bytes at a time. Adding to a byte's low seven bits carries into its high one. */
  private static byte[] foldAscii(BytesRef text) {
    byte[] folded = Arrays.copyOfRange(text.bytes, text.offset, text.offset + text.length);
    int at = 0;
    for (; at + Long.BYTES <= folded.length; at += Long.BYTES) {
      long eight = (long) BitUtil.VH_LE_LONG.get(folded, at), low = eight & 0x7F * ONES;
      long capitals = low + (0x80 - 'A') * ONES & ~(low + (0x7F - 'Z') * ONES) & ~eight & 0x80 * ONES;
      BitUtil.VH_LE_LONG.set(folded, at, eight | capitals >>> 2);
    }
    for (; at < folded.length; at++) {
      if (folded[at] >= 'A' && folded[at] <= 'Z') folded[at] += 'a' - 'A';
    }
    return folded;
  }

  private static byte[] fold(BytesRef text) {
    byte[] folded = foldAscii(text);
    String whole = new String(folded, UTF_8);
    if (whole.length() == folded.length) return folded;
    StringBuilder lower = new StringBuilder(whole.length());
    for (int at = 0, code; at < whole.length(); at += Character.charCount(code)) {
      code = whole.codePointAt(at);
      lower.appendCodePoint(code < 128 ? code : Character.toLowerCase(Character.toUpperCase(code)));
    }
    return lower.toString().getBytes(UTF_8);
  }

  private static byte[] ints(int... values) {
    ByteBuffer packed = ByteBuffer.allocate(Integer.BYTES * values.length);
    packed.order(ByteOrder.nativeOrder()).asIntBuffer().put(values);
    return packed.array();
  }

  private static final class Trigrams extends Tokenizer {
    private final BytesTermAttribute term = addAttribute(BytesTermAttribute.class);
    // Most trigrams repeat, and this table of recent ones is quicker than Lucene's own.
    private final int[] recent = new int[1 << 12];
    private final BytesRef gram = new BytesRef();
    private int next;

    @Override
    public void reset() throws IOException {
      super.reset();
      StringWriter whole = new StringWriter();
      input.transferTo(whole);
      // With one more byte, the last two start a trigram too.
      gram.bytes = fold(new BytesRef(whole.append('\n').toString()));
      gram.length = 3;
      next = 0;
      Arrays.fill(recent, -1);
    }

    @Override
    public boolean incrementToken() {
      for (byte[] text = gram.bytes; next + 3 <= text.length; ) {
        gram.offset = next++;
        int code = (text[next - 1] & 255) << 16 | (text[next] & 255) << 8 | text[next + 1] & 255;
        int slot = code * 0x9E3779B1 >>> 20;
        if (recent[slot] != code) {
          recent[slot] = code;
          clearAttributes();
          term.setBytesRef(gram);
          return true;
        }
      }
      return false;
    }
  }
}
