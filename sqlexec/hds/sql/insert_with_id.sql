-- Adds to target the rows of source that it lacks, and yields the id in target of each row of source.
-- id_type is a null of the type that the ids have.
CREATE OR REPLACE FUNCTION {{ident .Patterns}}.insert_with_id(target regclass, id_column name, source regclass, id_type anyelement)
    RETURNS TABLE (incoming_id anyelement, final_id anyelement, inserted boolean)
    LANGUAGE plpgsql
    -- Estimates for rows that are yet to be inserted can be wrong enough to make a loop quadratic.
    SET enable_nestloop = off
    -- Sorting by arrays is several times slower than hashing them.
    SET enable_mergejoin = off
    SET jit = off
AS $insert_with_id$
DECLARE
    names text;
    typed text;
    parts text;
    key text;
BEGIN
    IF (SELECT count(*) FROM pg_attribute WHERE attrelid IN (target, source) AND attname = id_column) < 2 THEN
        RAISE undefined_column USING MESSAGE = format('%s and %s must both have the column %I', target, source, id_column);
    END IF;
    -- A cast without the type's modifier cuts nothing short.
    SELECT string_agg(quote_ident(s.attname), ', ' ORDER BY s.attnum),
           string_agg(format('%1$I::%2$s AS %1$I', s.attname, format_type(coalesce(t.atttypid, s.atttypid), -1)), ', ' ORDER BY s.attnum)
    INTO names, typed
    FROM pg_attribute AS s LEFT JOIN pg_attribute AS t ON t.attrelid = target AND t.attname = s.attname
    WHERE s.attrelid = source AND s.attnum > 0 AND NOT s.attisdropped AND s.attname <> id_column;

    -- The oldest unique key that the source has the columns of. Arrays take nulls as equal, and can be hashed.
    SELECT string_agg(format(CASE WHEN attnotnull THEN '%s AS "#%s"' ELSE 'ARRAY[%s] AS "#%s"' END, pg_get_indexdef(indexrelid, part, false), part), ', '),
           string_agg(format('"#%s"', part), ', ')
    INTO parts, key
    FROM pg_index CROSS JOIN generate_series(1, indnkeyatts) AS part
    LEFT JOIN pg_attribute ON attrelid = target AND attnum = indkey[part - 1]
    WHERE indrelid = target AND indisunique AND indisvalid AND indpred IS NULL AND NOT EXISTS (
        SELECT FROM pg_attribute AS used
        WHERE used.attrelid = target
          AND (used.attnum = ANY (indkey[:indnkeyatts - 1]) OR indexprs IS NOT NULL AND used.attnum IN (
               SELECT refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = indexrelid AND refobjid = target))
          AND used.attname NOT IN (SELECT attname FROM pg_attribute WHERE attrelid = source AND attname <> id_column))
    GROUP BY indexrelid ORDER BY indexrelid LIMIT 1;
    IF key IS NULL THEN
        RAISE invalid_column_reference USING MESSAGE = format('%s has no unique key among the columns (%s)', target, names);
    END IF;

    -- A unique index would let two callers insert the same key with a null in it.
    IF current_setting('transaction_isolation') <> 'read committed' AND (SELECT relpersistence = 'p' FROM pg_class WHERE oid = target) THEN
        RAISE feature_not_supported USING MESSAGE = 'insert_with_id needs a read-committed transaction, to see what others have inserted';
    END IF;
    EXECUTE format('LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE', target);

    FOR incoming_id, final_id, inserted IN EXECUTE format($query$
        WITH incoming AS MATERIALIZED (
            SELECT s.*, t."#final"
            FROM (SELECT *, %5$s FROM (SELECT row_number() OVER () AS "#place", %2$I::%8$s AS "#incoming", %4$s FROM %3$s) AS typed) AS s
            LEFT JOIN (SELECT %2$I::%8$s AS "#final", %5$s FROM %1$s) AS t USING (%6$s)
        ), added AS (
            INSERT INTO %1$s (%7$s)
            SELECT %7$s FROM incoming WHERE "#place" IN (SELECT min("#place") FROM incoming WHERE "#final" IS NULL GROUP BY %6$s) ORDER BY "#place"
            RETURNING %2$I::%8$s AS "#added", %5$s
        )
        SELECT DISTINCT ON ("#place") "#incoming", coalesce("#final", "#added"), "#final" IS NULL
        FROM incoming LEFT JOIN added USING (%6$s) ORDER BY "#place", "#final"
    $query$, target, id_column, source, typed, parts, key, names, pg_typeof(id_type)) LOOP
        IF final_id IS NULL THEN
            RAISE data_exception USING MESSAGE = format('%s does not store a key as it was given, or gives it no %I', target, id_column);
        END IF;
        RETURN NEXT;
    END LOOP;
END
$insert_with_id$;

CREATE OR REPLACE FUNCTION {{ident .Patterns}}.insert_with_id(target regclass, id_column name, source regclass)
    RETURNS TABLE (incoming_id bigint, final_id bigint, inserted boolean)
    LANGUAGE sql
BEGIN ATOMIC
    SELECT * FROM {{ident .Patterns}}.insert_with_id(target, id_column, source, NULL::bigint);
END;

GRANT EXECUTE ON FUNCTION {{ident .Patterns}}.insert_with_id(regclass, name, regclass, anyelement), {{ident .Patterns}}.insert_with_id(regclass, name, regclass)
TO {{ident .Worker.Name}}, {{ident .Pattern.Name}}, {{ident .Rehearsal.Name}};
