package passagework;

import io.anserini.analysis.AnalyzerUtils;
import java.io.IOException;
import java.io.Reader;
import java.io.StringReader;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.text.Normalizer;
import java.util.regex.Pattern;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.analysis.AnalyzerWrapper;
import org.apache.lucene.analysis.TokenStream;
import org.apache.lucene.analysis.tokenattributes.CharTermAttribute;

/** Gives an analyzer its text in one Unicode form, for which Lucene has no filter without ICU. */
public final class Typed extends AnalyzerWrapper {
  private static final Pattern APOSTROPHES = Pattern.compile("[\u2018\u2019\u02bc\u00b4\u2032]");
  private static final Pattern SIGNS = Pattern.compile("[\u2122\u2120]");
  private static final Pattern INVISIBLE = Pattern.compile("[\\p{Cf}\u034f\ufe00-\ufe0f]");
  private static final Pattern THIN_SPACES =
      Pattern.compile("(?<=\\d)[\u00a0\u2009\u202f](?=\\d{3}(?!\\d))");
  private static final Pattern HYPHENS = Pattern.compile("[\u2010-\u2012\u2212]");
  private final Analyzer analyzer;

  public Typed(Analyzer analyzer) {
    super(analyzer.getReuseStrategy());
    this.analyzer = analyzer;
  }

  /** Anserini's terms as an array, which crosses to Python in one call. */
  public static String[] analyzed(Analyzer analyzer, String text) {
    return AnalyzerUtils.analyze(analyzer, text).toArray(String[]::new);
  }

  /** For each line of the text, a line of its terms with a space after each. */
  public static String terms(Analyzer analyzer, String text) throws IOException {
    StringBuilder terms = new StringBuilder();
    for (String line : text.split("\n", -1)) {
      try (TokenStream stream = analyzer.tokenStream("", line)) {
        CharTermAttribute term = stream.addAttribute(CharTermAttribute.class);
        stream.reset();
        while (stream.incrementToken()) terms.append(term).append(' ');
        stream.end();
      }
      terms.append('\n');
    }
    return terms.toString();
  }

  @Override
  protected Analyzer getWrappedAnalyzer(String field) {
    return analyzer;
  }

  @Override
  protected Reader wrapReader(String field, Reader reader) {
    StringWriter whole = new StringWriter();
    try {
      reader.transferTo(whole);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
    String text = whole.toString();
    if (text.chars().allMatch(unit -> unit < 128)) return new StringReader(text);
    text = APOSTROPHES.matcher(text).replaceAll("'");
    text = SIGNS.matcher(text).replaceAll(" ");
    text = THIN_SPACES.matcher(text).replaceAll("");
    text = Normalizer.normalize(INVISIBLE.matcher(text).replaceAll(""), Normalizer.Form.NFKC);
    return new StringReader(HYPHENS.matcher(text).replaceAll("-"));
  }
}
