-- One row, for the whole corpus. In a tiny one, a single odd file would be a large share.
SELECT
    coalesce(sum(lost_words), 0)::BIGINT AS lost,
    lost / greatest(lost + (SELECT sum(words) FROM passages), 4000) AS lost_share,
    count(*) FILTER (poor) AS poorly_read,
    first(docid ORDER BY lost_words / plain_words DESC, docid) FILTER (poor) AS worst
FROM (SELECT *, lost_words >= 20 AND lost_words > 0.1 * plain_words AS poor FROM documents)
