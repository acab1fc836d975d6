-- The documents of the current snapshot.
CREATE TABLE documents (
    docid VARCHAR,  -- The document's id.
    title VARCHAR,  -- Its title, or an empty string.
    source VARCHAR,  -- The entry in the recipe's sources that it came from.
    path VARCHAR,  -- The file that held it, relative to that source.
    url VARCHAR,  -- Its URL, if it has one.
    date VARCHAR,  -- Its date, in ISO 8601 where that was unambiguous.
    metadata VARCHAR,  -- JSON: its other fields.
    stale BOOLEAN,  -- Whether this is the last good version of a document that could not be read.
    characters BIGINT,  -- The length of its text.
    plain_words BIGINT,  -- The words in a plain extraction of its file. NULL if it is stored as it is.
    lost_words BIGINT,  -- Those of them that its text lacks.
    lost_sample VARCHAR  -- A few of the lost words.
);
