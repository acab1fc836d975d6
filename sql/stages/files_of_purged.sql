-- The files that held a purged document when a build last read them.
SELECT DISTINCT source, path, docid
FROM (FROM parsed SEMI JOIN purged USING (docid)) JOIN ledger USING (key)
WHERE reason IS DISTINCT FROM 'deleted'
ORDER BY ALL
