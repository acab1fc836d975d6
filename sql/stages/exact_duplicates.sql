-- Documents with the same title and text. Only the first of each goes on to MinHash.
CREATE TABLE originals AS SELECT text_hash, min(turn) AS turn FROM chosen GROUP BY text_hash;

CREATE TABLE suspects (turn BIGINT, original BIGINT);
