-- One image for each scanned page that OCR has not seen.
SELECT text_hash AS key, image, 1 AS weight
FROM stored
SEMI JOIN (
    SELECT DISTINCT ON (image_hash) key, position, page
    FROM scans
    WHERE state = 'waiting'
    ORDER BY image_hash, key, position, page
) USING (key, position, page)
