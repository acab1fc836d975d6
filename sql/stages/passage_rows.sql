-- A passage's row is its place in id order: by document id, then by position. Only the documents
-- are sorted, and a passage's place follows from its `ordinal`.
CREATE TABLE first_rows AS
SELECT
    docid,
    (row_number() OVER in_order - 1)::INTEGER AS document,
    (sum(passages) OVER in_order - passages)::BIGINT AS first
FROM (SELECT docid, count(*) AS passages FROM passages GROUP BY docid)
WINDOW in_order AS (ORDER BY docid ROWS UNBOUNDED PRECEDING);

CREATE VIEW rows AS
SELECT
    first + ordinal AS row, document, docid, ordinal, stored_row, passage_id, start, "end", page,
    heading, headings, table_header, language, line, fragment, text_hash
FROM passages JOIN first_rows USING (docid);
