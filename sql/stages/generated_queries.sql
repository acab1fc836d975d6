SELECT passage_id, queries
FROM passages JOIN expansions ON key = text_hash
WHERE passage_id IN (SELECT unnest($1))
