-- A Lucene document's key changes whenever anything that is indexed for it does.
CREATE TABLE keyed AS
SELECT
    row,
    docid,
    stored_row,
    (md5_number_lower(
        concat(
            to_json([passage_id, text_hash, written]),
            language,
            headings[-1],
            chr(10) || written_context
        )
    ) >> 1)::BIGINT AS key
FROM rows
LEFT JOIN contexts USING (passage_id)
LEFT JOIN (SELECT key AS text_hash, md5(to_json(queries)) AS written FROM expansions)
    USING (text_hash);
