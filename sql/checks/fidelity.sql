-- One row, for the whole corpus.
SELECT
    coalesce(sum(lost_words) / nullif(sum(plain_words), 0), 0) AS lost_share,
    count(*) FILTER (poor) AS poorly_read,
    first(docid ORDER BY lost_words / plain_words DESC, docid) FILTER (poor) AS worst
FROM (SELECT *, lost_words >= 20 AND lost_words > 0.1 * plain_words AS poor FROM documents)
