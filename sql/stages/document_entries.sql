-- A Lucene document for each document. Its row is the document's number in the catalog.
CREATE VIEW named AS
SELECT
    docid,
    text_hash,
    text,
    coalesce(language, usual_language()) AS language,
    concat_ws(
        chr(10),
        regexp_replace(path, '\.\w{1,8}$', ''),
        regexp_replace(url, '^\w+://[^/]*|\.\w{1,8}$', '', 'g'),
        title
    ) AS name
FROM documents JOIN (SELECT docid, language FROM passages WHERE ordinal = 0) USING (docid);

CREATE TABLE keyed AS
SELECT
    row_number() OVER (ORDER BY docid) - 1 AS row,
    docid,
    (md5_number_lower(to_json([docid, text_hash, name, language])) >> 1)::BIGINT AS key
FROM named;

CREATE VIEW entries AS
SELECT
    key,
    docid AS passage_id,
    language,
    name,
    name || chr(10) || regexp_extract(left(text, 1200), '^\s*(\S+\s*){0,120}') AS opening,
    text
FROM named JOIN keyed USING (docid);
