-- Cut the new entries into partitions of whole documents. They go in their stored order, so that a
-- partition reads few parts of a table.
CREATE TABLE homes AS
WITH sized AS (SELECT docid, count(*) AS entries, min(stored_row) AS first FROM new GROUP BY docid),
placed AS (
    SELECT
        docid,
        (sum(entries) OVER (ORDER BY first ROWS UNBOUNDED PRECEDING) - entries) * {count}
            // (SELECT count(*) FROM new) AS place
    FROM sized
)
SELECT docid, partition
FROM placed
JOIN (SELECT place, row_number() OVER (ORDER BY place) - 1 AS partition FROM placed GROUP BY place)
    USING (place);
