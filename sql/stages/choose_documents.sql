-- Decide what becomes of every record. No table here holds text.

-- So that 9.jsonl comes before 10.jsonl.
CREATE MACRO by_numbers(name) AS list_transform(
    regexp_extract_all(name, '[0-9]+|[^0-9]+'),
    lambda piece: if(regexp_matches(piece, '^[0-9]{1,29}$'), lpad(piece, 30, '0'), piece)
);

CREATE TABLE history AS
SELECT
    row_number() OVER (
        ORDER BY
            sources.rank, if(feed, by_numbers(files.name), []), files.name, piece, parsed.position
    ) AS turn,
    files.source, parsed.key, parsed.position, parsed.path, parsed.record, parsed.docid,
    if(purged.docid IS NULL OR reason = 'deleted', reason, 'purged') AS reason,
    coalesce(parsed.unreadable, false) AS unreadable,
    parsed.text_hash, parsed.content_hash, feed
FROM files JOIN sources USING (source) JOIN parsed USING (key)
LEFT JOIN purged ON purged.docid = parsed.docid;

-- A feed's last word on an id replaces every other record of it, in any source.
CREATE TABLE last_words AS
SELECT docid, max(turn) AS last FROM history WHERE feed AND docid NOTNULL GROUP BY docid;

CREATE TABLE records AS
SELECT history.*
FROM history LEFT JOIN last_words USING (docid)
WHERE coalesce(turn = last, true) AND reason IS DISTINCT FROM 'deleted';

CREATE MACRO place(path, record) AS path || coalesce('#' || record, '');

-- Of records that share an id, the first read is kept.
CREATE TABLE firsts AS
SELECT docid, min(turn) AS turn FROM records WHERE reason IS NULL GROUP BY docid;

CREATE TABLE rejected AS
SELECT
    source, path, record, reason,
    CASE WHEN reason = 'purged' THEN reason WHEN unreadable THEN 'unreadable' ELSE 'invalid' END AS kind
FROM records WHERE reason IS NOT NULL
UNION ALL
SELECT source, name, NULL, reason, if(unreadable, 'unreadable', 'invalid')
FROM listing WHERE reason IS NOT NULL
UNION ALL
SELECT
    later.source, later.path, later.record,
    format(
        'its id {} is already taken by {} in {}',
        to_json(later.docid), place(first.path, first.record), first.source
    ),
    'repeated id'
FROM records later JOIN firsts USING (docid) JOIN records first ON first.turn = firsts.turn
WHERE later.reason IS NULL AND later.turn <> firsts.turn;

-- A document stays, as it was, while its file or a folder or archive around it cannot be read.
CREATE TABLE carried AS
WITH gone AS (
    SELECT docid, source, path, string_split(path, '/') AS steps
    FROM previous
    ANTI JOIN firsts USING (docid) ANTI JOIN last_words USING (docid) ANTI JOIN purged USING (docid)
), around AS (
    SELECT docid, source, array_to_string(steps[:depth], '/') AS path
    FROM (SELECT *, unnest(generate_series(1, len(steps))) AS depth FROM gone)
)
SELECT DISTINCT docid
FROM around SEMI JOIN (FROM rejected WHERE kind = 'unreadable') USING (source, path);

CREATE TABLE chosen AS
SELECT turn, source, key, position, path, record, docid, text_hash, content_hash, false AS stale
FROM records SEMI JOIN firsts USING (turn)
UNION ALL BY NAME
SELECT
    (SELECT count(*) FROM records) + row_number() OVER (ORDER BY docid) AS turn,
    source, path, docid, text_hash, content_hash, true AS stale
FROM previous SEMI JOIN carried USING (docid);

CREATE VIEW fresh_documents AS
SELECT parsed.*, chosen.source, false AS stale, length(text) AS characters
FROM parsed JOIN chosen USING (key, position);

CREATE VIEW stale_documents AS
SELECT * REPLACE (true AS stale) FROM previous SEMI JOIN carried USING (docid);
