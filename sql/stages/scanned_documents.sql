-- A document that has scanned pages gets a new version whenever more of them are known.
CREATE TABLE versions AS
SELECT key, position, docid, md5(to_json((key, position, list(state ORDER BY page)))) AS version
FROM scans
GROUP BY key, position, docid;

CREATE VIEW unjoined AS
WITH wanted AS (FROM versions ANTI JOIN joined_keys ON joined_keys.key = version)
SELECT stored.*, version, pages
FROM stored
JOIN (
    SELECT
        scans.key, position, version,
        list({page: page, start: start, state: state, error: scans.error, recognised: recognised}
            ORDER BY page) AS pages
    FROM scans JOIN wanted USING (key, position) LEFT JOIN ocr ON ocr.key = image_hash
    GROUP BY scans.key, position, version
) USING (key, position)
WHERE reason IS NULL;
