-- These claim to be immutable so that the planner folds a probe's selection into
-- the plan, and drops the branches that it does not need. A pattern that resets the
-- settings gets an error, never tables that are silently empty.
CREATE FUNCTION pg_temp.datacall_ctids(setting text) RETURNS tid[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN current_setting('datacall.' || setting)::tid[];
CREATE FUNCTION pg_temp.datacall_ids(setting text) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN current_setting('datacall.' || setting)::text[];
