-- The cache keys of each document: for its signature, its passages' offsets and models' outputs.
SELECT docid, unnest([text_hash, cut_hash]) AS key FROM documents
UNION ALL SELECT docid, text_hash FROM passages
