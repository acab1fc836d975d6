-- The share of two signatures that agrees estimates the documents' Jaccard similarity.
WITH own AS MATERIALIZED (
    FROM signatures SEMI JOIN (SELECT unnest([turn, original]) AS turn FROM suspects) USING (turn)
)
SELECT
    pairs.turn,
    pairs.original,
    list_avg(list_transform(a.minhash, lambda value, i: (value = b.minhash[i])::INT)) AS similarity
FROM (SELECT DISTINCT * FROM suspects) pairs
JOIN own a ON a.turn = pairs.turn
JOIN own b ON b.turn = pairs.original
WHERE similarity >= $1
ORDER BY pairs.turn, pairs.original;
