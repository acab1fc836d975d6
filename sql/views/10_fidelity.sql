-- How much of each file's text was lost in reading it, worst first, in the current snapshot.
-- Plain text, code and the records of collections are stored as they are, and are not listed.
CREATE VIEW fidelity AS
SELECT
    docid,
    source,
    path,
    plain_words,
    lost_words,
    lost_words / plain_words AS lost_share,  -- The share of the plain extraction's words that is lost.
    lost_sample
FROM documents
WHERE plain_words > 0
ORDER BY lost_share DESC, lost_words DESC, docid;
