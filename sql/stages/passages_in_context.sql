-- The passages with their generated lines, under a key that changes whenever the line does.
SELECT own.* REPLACE (
    if(written_context IS NULL, text_hash, md5(to_json([text_hash, written_context]))) AS text_hash,
    nullif(concat_ws(chr(10), written_context, context), '') AS context
)
FROM {passages} own
LEFT JOIN contexts USING (passage_id)
