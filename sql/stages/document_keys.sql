-- A Lucene document for each document. Its row is the document's number in the catalog.
CREATE TABLE keyed AS
SELECT
    row_number() OVER (ORDER BY docid) - 1 AS row,
    docid,
    stored_row,
    coalesce(language, usual_language()) AS written_in,
    (md5_number_lower(to_json([docid, text_hash, path, url, written_in])) >> 1)::BIGINT AS key
FROM documents JOIN (SELECT docid, language FROM passages WHERE ordinal = 0) USING (docid);
