-- The passage texts that are not worth a generated question, and why.
WITH blocks AS (
    SELECT docid, block[1] AS kind, block[2]::BIGINT AS low, block[3]::BIGINT AS high
    FROM (
        SELECT docid, unnest(from_json(blocks, '[["VARCHAR"]]')) AS block
        FROM documents WHERE regexp_matches(blocks, '"(code|table)"')
    )
    WHERE block[1] IN ('code', 'table')
), shares AS (
    SELECT
        passage_id,
        sum(share) FILTER (kind = 'code') AS in_code,
        sum(share) FILTER (kind = 'table') AS in_tables
    FROM (
        SELECT
            passage_id, kind, (least(high, "end") - greatest(low, start)) / ("end" - start) AS share
        FROM passages JOIN blocks ON passages.docid = blocks.docid AND low < "end" AND high > start
    )
    GROUP BY passage_id
), measured AS (
    SELECT
        passage_id,
        docid,
        text_hash,
        md5_number(text) AS wording,
        len(regexp_extract_all(text, '\pN[\pN.,:/-]*')) AS numbers,
        -- Chinese and Japanese have about two characters to a word.
        len(regexp_extract_all(text, '[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|[^\PL\p{Han}]{2,}'))
            AS words
    FROM passages
), repeated AS (
    -- Copies of one document have one text_hash, and so do not count.
    SELECT wording FROM measured GROUP BY wording
    HAVING count(DISTINCT text_hash) >= 5 AND count(DISTINCT docid) >= 5
), judged AS (
    SELECT
        text_hash,
        CASE
            WHEN in_code >= 2 / 3 THEN 'code'
            WHEN numbers >= 10 AND numbers >= words / if(in_tables >= 2 / 3, 5, 2) THEN 'figures'
            WHEN wording IN (FROM repeated) THEN 'boilerplate'
        END AS reason
    FROM measured LEFT JOIN shares USING (passage_id)
)
SELECT text_hash AS key, min(reason) AS reason, count(*) AS passages
FROM judged GROUP BY key HAVING count(reason) = count(*)
