-- A snapshot's documents, and its account of the records, without the purged documents.
CREATE VIEW kept AS FROM previous ANTI JOIN purged USING (docid);
CREATE TABLE gone AS SELECT docid, source, path, stale FROM previous SEMI JOIN purged USING (docid);

CREATE VIEW kept_aliases AS
FROM aliases WHERE docid NOT IN (FROM purged) AND kept NOT IN (FROM purged) ORDER BY docid;

INSERT INTO document_changes BY NAME SELECT docid, 'deleted' AS change FROM gone;
INSERT INTO rejects BY NAME
SELECT path AS source, 'purged' AS reason, 'purged' AS kind, source AS origin FROM gone;
DELETE FROM unread_pages WHERE docid IN (FROM purged);
DELETE FROM duplicates WHERE docid IN (FROM purged) OR duplicate_of IN (FROM purged);

CREATE TABLE lost AS
SELECT source, count(*) AS documents, count(*) FILTER (stale) AS stale FROM gone GROUP BY source;
UPDATE source_counts AS counts
SET
    documents = counts.documents - lost.documents,
    rejected = counts.rejected + lost.documents,
    stale = counts.stale - lost.stale
FROM lost WHERE lost.source = counts.source;
