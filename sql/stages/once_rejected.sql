-- The documents whose whole file is among an earlier snapshot's rejects.
SELECT docid
FROM documents
SEMI JOIN (FROM rejects WHERE kind IN ('invalid', 'unreadable')) earlier
    ON earlier.origin = documents.source AND earlier.source = documents.path
