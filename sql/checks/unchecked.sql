-- The documents to validate, if the parent passed: those that differ from the parent's, any that
-- break a rule of the whole corpus, and one more so that there is always some.
CREATE TABLE unchecked AS
SELECT docid FROM documents ANTI JOIN old_documents USING (docid, content_hash)
UNION SELECT docid FROM passages ANTI JOIN old_passages USING (passage_id, text_hash, start, "end")
UNION SELECT docid FROM documents GROUP BY docid HAVING count(*) > 1
UNION SELECT docid FROM passages
    SEMI JOIN (SELECT passage_id FROM passages GROUP BY ALL HAVING count(*) > 1) USING (passage_id)
UNION SELECT docid FROM documents ANTI JOIN passages USING (docid)
UNION SELECT docid FROM passages ANTI JOIN documents USING (docid)
UNION SELECT min(docid) FROM documents;
