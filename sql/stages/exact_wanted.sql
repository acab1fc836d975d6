-- The documents whose slices are to be indexed.
CREATE TABLE wanted AS
SELECT docid, list(start ORDER BY row) AS starts, list(key ORDER BY row) AS keys
FROM keyed SEMI JOIN new USING (key)
GROUP BY docid;
