CREATE VIEW catalog_passages AS
SELECT
    passage_id, document, start::INTEGER AS start, "end"::INTEGER AS "end", page::INTEGER AS page,
    heading, headings, table_header, line::INTEGER AS line, fragment
FROM rows ORDER BY row;

CREATE VIEW catalog_documents AS
SELECT docid, title, url, date, metadata, links, stale, text_hash, stored_row AS position
FROM documents
ORDER BY docid;

CREATE VIEW catalog_aliases AS FROM aliases ORDER BY docid;
