package passagework;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.index.ConcurrentMergeScheduler;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.index.TieredMergePolicy;
import org.apache.lucene.store.Directory;
import org.apache.lucene.store.FSDirectory;
import org.apache.lucene.store.FilterDirectory;
import org.apache.lucene.store.IOContext;
import org.apache.lucene.store.NoLockFactory;

/** How an index is opened for writing, and when its segments are written again. */
public final class Merging {
  // Larger segments are merged only to drop deletions, so no one task rewrites all the partitions.
  private static final double LARGEST_MERGED_MB = 64;
  private static final double MOST_DELETED_PERCENT = 20;

  private Merging() {}

  /** Without Lucene's file lock: the lease keeps writers apart, and it also works on NFS. */
  public static FSDirectory directory(String folder) throws IOException {
    return FSDirectory.open(Path.of(folder), NoLockFactory.INSTANCE);
  }

  static IndexWriter writer(String folder, Analyzer analyzer, int threads, double bufferMB) throws IOException {
    ConcurrentMergeScheduler merges = new ConcurrentMergeScheduler() {
      @Override
      protected void handleMergeException(Throwable failure) {} // The writer throws it too.
    };
    merges.setMaxMergesAndThreads(threads + 5, threads);
    merges.disableAutoIOThrottle();
    TieredMergePolicy policy = new TieredMergePolicy()
        .setMaxMergedSegmentMB(LARGEST_MERGED_MB)
        .setDeletesPctAllowed(MOST_DELETED_PERCENT)
        .setForceMergeDeletesPctAllowed(0);
    IndexWriterConfig config = new IndexWriterConfig(analyzer)
        .setMergePolicy(policy)
        .setMergeScheduler(merges)
        .setRAMBufferSizeMB(bufferMB)
        .setUseCompoundFile(false)
        .setCommitOnClose(false);
    Directory linking = new FilterDirectory(directory(folder)) {
      @Override
      public void copyFrom(Directory from, String source, String name, IOContext context) throws IOException {
        Path original = ((FSDirectory) FilterDirectory.unwrap(from)).getDirectory().resolve(source);
        Files.createLink(Path.of(folder, name), original);
      }
    };
    return new IndexWriter(linking, config);
  }

  /** Commits, once the merges that are due have ended. */
  static void commit(IndexWriter writer, boolean keepsDeletions) throws IOException {
    writer.flush();
    ((ConcurrentMergeScheduler) writer.getConfig().getMergeScheduler()).sync();
    while (!keepsDeletions && writer.hasDeletions()) writer.forceMergeDeletes(true);
    writer.commit();
  }
}
