-- Each system's score on each judged query. nDCG@10, RR@10, AP, R@100 and Success@1 (the right
-- document first) are ir_measures', over documents ranked by their best passage. Answered is 1 if
-- the first evaluate.words words of the hits hold the answer. PageR@10 is the share of the judged
-- pages among the hits' first 10. Only queries with such judgments have those two.
CREATE TABLE query_scores (
    snapshot_id VARCHAR,
    system VARCHAR,  -- A named way to rank. Searches use best unless they name another.
    query_set VARCHAR,
    query_id VARCHAR,
    measure VARCHAR,  -- nDCG@10, RR@10, AP, R@100, Success@1, Answered or PageR@10.
    value DOUBLE  -- From 0 to 1; higher is better. A query with no hits scores 0.
);
