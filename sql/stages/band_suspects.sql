-- Pair each document with the first that agrees with it on one band of the signature.
-- Pairing it with all of them would be quadratic in a corpus of templated pages.
INSERT INTO suspects
SELECT turn, original
FROM bands
JOIN (SELECT {band}, min(turn) AS original FROM bands GROUP BY {band} HAVING count(*) > 1) USING ({band})
WHERE turn <> original;
