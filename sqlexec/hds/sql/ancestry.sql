    -- Each partition or inheriting table, with each table above it.
    WITH RECURSIVE above (descendant, ancestor) AS (
        SELECT inhrelid, inhparent FROM pg_inherits
        UNION
        SELECT descendant, inhparent FROM above JOIN pg_inherits ON inhrelid = ancestor
    )
    SELECT descendant, ancestor FROM above
