import numpy as np
import pyarrow as pa

from passagework.indexes.lucene_writer import LuceneWriter, text_fields


class MergingEarly:
    """A writer whose background merge ends just before it is asked about deletions."""

    def __init__(self, writer):
        self._writer = writer

    def __getattr__(self, name):
        if name == "hasDeletions":
            self._writer.forceMergeDeletes(True)
        return getattr(self._writer, name)


def test_no_deleted_entry_is_committed_whenever_a_merge_ends(tmp_path):
    fields, texts = text_fields("en", typed=False), [f"word{n}" for n in range(50)]
    entries = dict.fromkeys(("passage_id", "contents", "expansion"), texts)
    with LuceneWriter(tmp_path, fields, 50) as writer:
        writer.add(pa.record_batch(entries | {"key": range(50)}))
        writer.commit()
    with LuceneWriter(tmp_path, fields, 49) as writer:
        writer._writer = MergingEarly(writer._writer)
        writer.delete(np.array([0]))
        assert sorted(writer.commit()) == list(range(1, 50))
