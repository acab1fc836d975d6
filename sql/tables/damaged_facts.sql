-- Files of facts that could not be read, and were set aside. These tables lack their rows.
CREATE TABLE damaged_facts (
    file VARCHAR  -- Where it is now, from the workspace.
);
