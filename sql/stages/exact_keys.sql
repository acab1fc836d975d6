-- A slice for each passage. Its key changes with its document's text, and with any passage's start.
-- So either all of a document's slices are new, or none is.
CREATE TABLE keyed AS
WITH cuts AS (
    SELECT docid, sum(md5_number_lower(start::VARCHAR))::VARCHAR AS starts FROM passages GROUP BY docid
), whole AS (
    SELECT docid, stored_row, md5_number_lower(to_json([docid, text_hash, starts])) >> 2 AS first_key
    FROM documents JOIN cuts USING (docid)
)
SELECT row, docid, whole.stored_row, start, first_key::BIGINT + ordinal AS key
FROM rows JOIN whole USING (docid);
