-- Copy the current snapshot's documents and passages into the reports.
INSERT INTO documents
SELECT
    docid, title, source, path, url, date, metadata, stale, length(text),
    plain_words, lost_words, lost_sample
FROM {documents};

INSERT INTO passages
WITH within_cap AS (
    SELECT passage_id
    FROM {passages}
    QUALIFY sum("end" - start) OVER (ORDER BY docid, ordinal ROWS UNBOUNDED PRECEDING) <= {cap}
)
SELECT
    passage_id, docid, ordinal, start, "end", words, page, heading,
    if(within_cap.passage_id IS NULL, NULL, text),
    if(within_cap.passage_id IS NULL, NULL, queries)
FROM {passages}
LEFT JOIN within_cap USING (passage_id)
LEFT JOIN (SELECT key AS text_hash, queries FROM {expansions}) USING (text_hash);
