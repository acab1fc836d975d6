SELECT
    new.key,
    passage_id,
    concat_ws(chr(10), nullif(title, ''), context, text) AS contents,
    concat_ws(chr(10), contents, written_context) AS terms,
    coalesce(headings[-1], '') AS heading,
    coalesce(language, usual_language()) AS language,
    coalesce(array_to_string(expansions.queries, ' '), '') AS expansion
FROM passages
JOIN new USING (stored_row)
LEFT JOIN contexts USING (passage_id)
LEFT JOIN expansions ON expansions.key = passages.text_hash
