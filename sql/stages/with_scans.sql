-- The parse cache, with each scanned document in its present version, and without the images.
CREATE VIEW parsed AS
FROM stored ANTI JOIN versions USING (key, position)
UNION ALL BY NAME
SELECT joined.* EXCLUDE (key, position), versions.key, versions.position
FROM joined JOIN versions ON joined.key = version;
