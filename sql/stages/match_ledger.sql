-- Each listed file, with its key in the parse cache if it need not be read again.
-- A file that was read in pieces has a row for each, and is known only if all of them are.
CREATE TABLE matched AS
WITH doubted AS (
    SELECT source, name FROM ledger WHERE NOT trusted
    UNION ALL SELECT source, name FROM ledger ANTI JOIN parsed_keys USING (key)
)
SELECT
    listing.* EXCLUDE (reason, unreadable),
    known.trusted,
    known.key,
    known.piece
FROM listing
LEFT JOIN (FROM ledger ANTI JOIN doubted USING (source, name)) known
    USING (source, options, name, size, stamp)
WHERE listing.reason IS NULL;
