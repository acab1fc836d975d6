-- Each file that has to be read, or each of its pieces.
SELECT
    matched.* REPLACE (pieces.start AS piece),
    pieces.size AS piece_size, lines, records, checksum,
    coalesce(pieces.size, matched.size) + 16000 AS weight  -- Opening one costs as much as 16 kB.
FROM matched LEFT JOIN pieces USING (source, name)
WHERE key IS NULL
ORDER BY source, name, piece
