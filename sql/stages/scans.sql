-- Each page of the listed files that needs OCR, and what has become of it. No image is held here.
CREATE TABLE scans AS
SELECT
    pages.key, position, docid, page, start, image_hash, error,
    CASE WHEN ocr.key IS NULL THEN $1 WHEN error IS NULL THEN 'read' ELSE 'failed' END AS state
FROM (
    SELECT key, position, docid, page, start, text_hash AS image_hash
    FROM stored SEMI JOIN files USING (key)
    WHERE reason = 'scan'
) pages
LEFT JOIN ocr ON ocr.key = image_hash;
