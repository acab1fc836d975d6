-- Pair each document with the first that agrees with it on one band of the signature.
-- Pairing it with all of them would be quadratic in a corpus of templated pages.
INSERT INTO suspects
SELECT turn, min(turn) OVER (PARTITION BY band) AS original
FROM (SELECT turn, hash(minhash[$1:$2]) AS band FROM signatures)
QUALIFY turn <> original;
