package passagework;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.apache.lucene.index.LeafReaderContext;
import org.apache.lucene.search.ConstantScoreScorerSupplier;
import org.apache.lucene.search.ConstantScoreWeight;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.Query;
import org.apache.lucene.search.QueryVisitor;
import org.apache.lucene.search.ScoreMode;
import org.apache.lucene.search.ScorerSupplier;
import org.apache.lucene.search.Weight;
import org.apache.lucene.util.BitSetIterator;
import org.apache.lucene.util.FixedBitSet;

/** Some of an index's documents, as a bit for each. It is made once, and serves many searches. */
public final class Among extends Query {
  final FixedBitSet[] bits;
  final int[] counts;
  final double share;

  /** {@code packed} has eight documents to a byte, the lowest bit first. None may be deleted. */
  public Among(Index index, byte[] packed) {
    long[] words = new long[packed.length / Long.BYTES + 1];
    ByteBuffer padded = ByteBuffer.allocate(Long.BYTES * words.length).order(ByteOrder.LITTLE_ENDIAN);
    padded.put(packed).rewind().asLongBuffer().get(words);
    FixedBitSet all = new FixedBitSet(words, Long.SIZE * words.length);
    bits = new FixedBitSet[index.reader.leaves().size()];
    counts = new int[bits.length];
    for (LeafReaderContext leaf : index.reader.leaves()) {
      bits[leaf.ord] = new FixedBitSet(leaf.reader().maxDoc());
      FixedBitSet.orRange(all, leaf.docBase, bits[leaf.ord], 0, leaf.reader().maxDoc());
      counts[leaf.ord] = bits[leaf.ord].cardinality();
    }
    share = all.cardinality() / (double) Math.max(1, index.reader.maxDoc());
  }

  @Override
  public Weight createWeight(IndexSearcher searcher, ScoreMode mode, float boost) {
    return new ConstantScoreWeight(this, boost) {
      @Override
      public ScorerSupplier scorerSupplier(LeafReaderContext leaf) {
        if (counts[leaf.ord] == 0) return null;
        BitSetIterator each = new BitSetIterator(bits[leaf.ord], counts[leaf.ord]);
        return ConstantScoreScorerSupplier.fromIterator(each, score(), mode, leaf.reader().maxDoc());
      }

      @Override
      public boolean isCacheable(LeafReaderContext leaf) {
        return false;
      }
    };
  }

  @Override
  public void visit(QueryVisitor visitor) {
    visitor.visitLeaf(this);
  }

  @Override
  public String toString(String field) {
    return "Among";
  }

  @Override
  public boolean equals(Object other) {
    return this == other;
  }

  @Override
  public int hashCode() {
    return System.identityHashCode(this);
  }
}
