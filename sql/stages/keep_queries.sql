-- Doc2Query--: one threshold for the whole corpus keeps this share of the generated queries.
CREATE TABLE threshold AS
SELECT quantile_disc(score, 1 - {keep}) AS lowest
FROM (SELECT unnest(scores) AS score FROM scored SEMI JOIN passages ON key = text_hash);

-- A cache from format 1 may hold a chat model's reasoning and preambles, which are no queries.
CREATE MACRO is_chatter(query) AS {chats} AND regexp_matches(query, '^<think>|</think>|:$');

CREATE VIEW chatter AS
FROM (SELECT unnest(queries) AS query FROM generated SEMI JOIN passages ON key = text_hash)
WHERE is_chatter(query);

-- `places` are the kept queries' positions among those generated. Unscored queries are all kept.
CREATE VIEW expansions AS
SELECT
    key,
    list_filter(
        generate_series(1, len(generated.queries)),
        lambda i: coalesce(scores[i] >= lowest, true) AND NOT is_chatter(generated.queries[i])
    ) AS places,
    list_select(generated.queries, places) AS queries,
    truncated
FROM (FROM generated SEMI JOIN passages ON key = text_hash) generated
LEFT JOIN scored USING (key)
CROSS JOIN threshold;
