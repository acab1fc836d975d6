-- A Lucene document's key changes whenever anything that is indexed for it does.
CREATE OR REPLACE TABLE keyed AS
SELECT
    row,
    passage_id,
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

CREATE OR REPLACE VIEW entries AS
SELECT
    keyed.key,
    passage_id,
    concat_ws(chr(10), nullif(title, ''), context, text) AS contents,
    concat_ws(chr(10), contents, written_context) AS terms,
    coalesce(headings[-1], '') AS heading,
    coalesce(language, usual_language()) AS language,
    coalesce(array_to_string(expansions.queries, ' '), '') AS expansion
FROM passages
JOIN keyed USING (passage_id)
LEFT JOIN contexts USING (passage_id)
LEFT JOIN expansions ON expansions.key = passages.text_hash;
