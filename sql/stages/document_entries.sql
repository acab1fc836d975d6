SELECT
    key,
    docid AS passage_id,
    written_in AS language,
    concat_ws(
        chr(10),
        regexp_replace(path, '\.\w{1,8}$', ''),
        regexp_replace(url, '^\w+://[^/]*|\.\w{1,8}$', '', 'g'),
        title
    ) AS name,
    name || chr(10) || regexp_extract(left(text, 1200), '^\s*(\S+\s*){0,120}') AS opening,
    text
FROM documents JOIN new USING (docid)
