SELECT *
FROM cached
JOIN (SELECT passage_id, text_hash FROM passages SEMI JOIN sampled USING (passage_id))
    ON key = text_hash
