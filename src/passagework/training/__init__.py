"""Training a part on a snapshot, and measuring it on queries that it has not seen."""
