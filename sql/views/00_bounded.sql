-- An end of an interval, kept between a measure's lowest value and 1.
CREATE MACRO bounded(bound, lowest) AS
CASE WHEN bound < lowest THEN lowest WHEN bound > 1 THEN 1 ELSE bound END;
