-- Copy the current snapshot's documents and passages into the reports.
INSERT INTO documents
SELECT
    docid, title, source, path, url, date, metadata, stale, characters,
    plain_words, lost_words, lost_sample
FROM memory.documents;

INSERT INTO passages
SELECT passage_id, docid, ordinal, start, "end", words, page, heading, text, queries
FROM memory.with_text
SEMI JOIN memory.within_cap USING (stored_row)
LEFT JOIN (SELECT key AS text_hash, queries FROM {expansions}) USING (text_hash);

INSERT INTO passages BY NAME
SELECT passage_id, docid, ordinal, start, "end", words, page, heading
FROM memory.passages ANTI JOIN memory.within_cap USING (stored_row);
