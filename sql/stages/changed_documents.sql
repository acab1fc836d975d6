-- A document with the same title, text and structure keeps the passages that it had.
CREATE TABLE unchanged AS
SELECT docid FROM documents SEMI JOIN old_documents USING (docid, text_hash, cut_hash);

CREATE VIEW changed AS
SELECT docid, title, text, blocks, spans
FROM (FROM documents ANTI JOIN unchanged USING (docid)) JOIN cached ON key = cut_hash;
