-- For each source, the files that waited for OCR in an earlier snapshot and gave it no text since.
SELECT origin, count(*) AS files
FROM rejects
SEMI JOIN (FROM earlier WHERE starts_with(reason, $1)) USING (origin, source)
WHERE kind = 'invalid'
GROUP BY origin
