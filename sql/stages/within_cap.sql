-- The passages whose text the reports hold: the first in id order, up to a number of characters.
CREATE TABLE within_cap AS
WITH begun AS (
    SELECT docid
    FROM (SELECT docid, sum("end" - start) AS size FROM passages GROUP BY docid)
    QUALIFY sum(size) OVER (ORDER BY docid ROWS UNBOUNDED PRECEDING) - size <= {cap}
)
SELECT docid, stored_row
FROM passages SEMI JOIN begun USING (docid)
QUALIFY sum("end" - start) OVER (ORDER BY docid, ordinal ROWS UNBOUNDED PRECEDING) <= {cap};
