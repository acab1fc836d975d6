SELECT characters
FROM passages
JOIN (SELECT key, length(line) AS characters FROM cached) ON key = text_hash
