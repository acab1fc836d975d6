-- Documents that some build found to repeat a purged one, or to be repeated by one.
WITH pairs AS (SELECT docid, duplicate_of FROM {duplicates}), others AS (
    SELECT docid FROM pairs WHERE duplicate_of IN (FROM purged)
    UNION SELECT duplicate_of FROM pairs WHERE docid IN (FROM purged)
)
FROM others ANTI JOIN purged USING (docid) ORDER BY docid
