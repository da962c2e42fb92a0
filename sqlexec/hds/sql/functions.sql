{{- $rules := ident .Patterns -}}
-- The functions that belong to no pack.

CREATE OR REPLACE FUNCTION {{$rules}}.hds_version() RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN {{literal .Version}};

-- An inlined rule leaves no trace in an error, so this raises the one that tells a refused record from a pattern's own
-- division by zero. Its argument keeps the planner from calling it ahead of time.
CREATE OR REPLACE FUNCTION {{$rules}}.refuse_zero_months(months_covered numeric) RETURNS numeric
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 1
    AS $$ BEGIN RAISE division_by_zero USING MESSAGE = 'division by zero: a premium covers no months'; END $$;

-- sum() skips nulls. coalesce(figure, missing_value('...')) raises a data error instead, so that record isolation
-- names the record. It is volatile so that the planner never calls it ahead of time.
CREATE OR REPLACE FUNCTION {{$rules}}.missing_value(what text) RETURNS numeric
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE COST 1
    AS $$ BEGIN RAISE null_value_not_allowed USING MESSAGE = pg_catalog.format('a record lacks %s', what); END $$;

-- Fails a call for what is wrong with its parameters, which is no record's fault. With null it does nothing.
CREATE OR REPLACE FUNCTION {{$rules}}.refuse_call(problem text) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT
    AS $$ BEGIN RAISE USING MESSAGE = problem; END $$;

GRANT EXECUTE ON FUNCTION
    {{$rules}}.hds_version(), {{$rules}}.refuse_zero_months(numeric), {{$rules}}.missing_value(text), {{$rules}}.refuse_call(text)
TO {{template "all_roles" .}};

{{- define "all_roles"}}{{ident .Worker.Name}}, {{ident .Pattern.Name}}, {{ident .Rehearsal.Name}}{{end}}
