{{- $rules := ident .Patterns -}}
-- The rules. A RETURN body is parsed now, so no search path can change what it calls, and the planner inlines it.
-- None is STRICT, which would stop the inlining. Each returns null where a missing value leaves the answer open.

CREATE OR REPLACE FUNCTION {{$rules}}.hds_version() RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN {{literal .Version}};

CREATE OR REPLACE FUNCTION {{$rules}}.datediff(start_date date, end_date date) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (12 * (date_part('year', end_date) - date_part('year', start_date))
            + date_part('month', end_date) - date_part('month', start_date))::integer;

-- greatest and least skip nulls, which would turn a missing date into the edge of the window.
CREATE OR REPLACE FUNCTION {{$rules}}.months_in_window(term_start date, term_expiration date, window_from date, window_to date) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN num_nulls(term_start, term_expiration, window_from, window_to) = 0
                THEN greatest(0, {{$rules}}.datediff(greatest(term_start, window_from), least(term_expiration, window_to))) END;

-- An inlined rule leaves no trace in an error, so this raises the one that tells a refused record from a pattern's own
-- division by zero. Its argument keeps the planner from calling it ahead of time.
CREATE OR REPLACE FUNCTION {{$rules}}.refuse_zero_months(months_covered numeric) RETURNS numeric
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 1
    AS $$ BEGIN RAISE division_by_zero USING MESSAGE = 'division by zero: a premium covers no months'; END $$;

-- Shares are carried to 60 places: see round_amount.
CREATE OR REPLACE FUNCTION {{$rules}}.earned_premium(transaction_code text, premium numeric, months_covered numeric,
        term_start date, term_expiration date, window_from date, window_to date) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE transaction_code IN ('1', '8')
               WHEN true THEN trim_scale(round(premium * {{$rules}}.months_in_window(term_start, term_expiration, window_from, window_to), 60)
            / CASE WHEN months_covered = 0 THEN {{$rules}}.refuse_zero_months(months_covered) ELSE months_covered END)
               WHEN false THEN 0 END;

CREATE OR REPLACE FUNCTION {{$rules}}.car_years(transaction_code text, exposure numeric,
        term_start date, term_expiration date, window_from date, window_to date) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN {{$rules}}.earned_premium(transaction_code, exposure, 12, term_start, term_expiration, window_from, window_to);

CREATE OR REPLACE FUNCTION {{$rules}}.written_premium(transaction_code text, premium numeric, booked date, window_from date, window_to date) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE transaction_code IN ('1', '8') AND booked >= window_from AND booked < window_to
               WHEN true THEN premium WHEN false THEN 0 END;

CREATE OR REPLACE FUNCTION {{$rules}}.is_incurred(transaction_code text, accident date, booked date,
        window_from date, window_to date, valued date) RETURNS boolean
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN accident >= window_from AND accident < window_to AND transaction_code IN ('2', '3')
           AND booked < (date_trunc('month', valued::timestamp) + interval '1 month')::date;

CREATE OR REPLACE FUNCTION {{$rules}}.paid_loss(transaction_code text, loss numeric, accident date, booked date,
        window_from date, window_to date, valued date) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE transaction_code = '2' AND {{$rules}}.is_incurred(transaction_code, accident, booked, window_from, window_to, valued)
               WHEN true THEN loss WHEN false THEN 0 END;

CREATE OR REPLACE FUNCTION {{$rules}}.outstanding_loss(transaction_code text, loss numeric, accident date, booked date,
        window_from date, window_to date, valued date) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE transaction_code = '3' AND booked >= date_trunc('month', valued::timestamp)::date
                AND {{$rules}}.is_incurred(transaction_code, accident, booked, window_from, window_to, valued)
               WHEN true THEN loss WHEN false THEN 0 END;

CREATE OR REPLACE FUNCTION {{$rules}}.incurred_loss(transaction_code text, loss numeric, accident date, booked date,
        window_from date, window_to date, valued date) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN {{$rules}}.paid_loss(transaction_code, loss, accident, booked, window_from, window_to, valued)
         + {{$rules}}.outstanding_loss(transaction_code, loss, accident, booked, window_from, window_to, valued);

CREATE OR REPLACE FUNCTION {{$rules}}.incurred_count(transaction_code text, claim_count numeric, accident date, booked date,
        window_from date, window_to date, valued date) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE {{$rules}}.is_incurred(transaction_code, accident, booked, window_from, window_to, valued)
               WHEN true THEN claim_count WHEN false THEN 0 END;

CREATE OR REPLACE FUNCTION {{$rules}}.occurrence(transaction_code text, occurrence_identifier text, accident date, booked date,
        window_from date, window_to date, valued date) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN {{$rules}}.is_incurred(transaction_code, accident, booked, window_from, window_to, valued)
                THEN occurrence_identifier END;

-- A sum of up to 10^11 shares is within 10^-49 of the true one. A true sum of cents over terms of up to 99 months is
-- on a half cent or at least 10^-44 from it. So rounding to 48 places first gives what exact fractions give.
CREATE OR REPLACE FUNCTION {{$rules}}.round_amount(amount numeric) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN round(round(amount, 48), 2);

CREATE OR REPLACE FUNCTION {{$rules}}.reporting_code(coverage_code text, deductible_code text) RETURNS integer
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE
        WHEN coverage_code IN ('1', '9') THEN 1
        WHEN coverage_code = '2' THEN 2
        WHEN coverage_code = '3' THEN 3
        WHEN coverage_code = '4' THEN 4
        WHEN coverage_code = '5' THEN 5
        WHEN coverage_code IN ('6', 'X', 'Y') THEN 6
        WHEN coverage_code IN ('7', '8', 'T') THEN
            CASE deductible_code WHEN '0' THEN 7 WHEN '2' THEN 9 WHEN '4' THEN 11 WHEN '5' THEN 13 WHEN '6' THEN 15 ELSE 17 END
            + CASE coverage_code WHEN '7' THEN 0 ELSE 1 END
        ELSE 99 END;

CREATE OR REPLACE FUNCTION {{$rules}}.reporting_name(reporting_code integer) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE reporting_code
        WHEN 1 THEN 'Bodily Injury'               WHEN 2 THEN 'Property Damage'
        WHEN 3 THEN 'Single BI/PD Limit'          WHEN 4 THEN 'PIP'
        WHEN 5 THEN 'Medical Payments'            WHEN 6 THEN 'Uninsured/Underinsured'
        WHEN 7 THEN 'Collision Full Coverage'     WHEN 8 THEN 'Comprehensive Full Coverage'
        WHEN 9 THEN 'Collision $100 Deductible'   WHEN 10 THEN 'Comprehensive $100 Deductible'
        WHEN 11 THEN 'Collision $250 Deductible'  WHEN 12 THEN 'Comprehensive $250 Deductible'
        WHEN 13 THEN 'Collision $500 Deductible'  WHEN 14 THEN 'Comprehensive $500 Deductible'
        WHEN 15 THEN 'Collision $1000 Deductible' WHEN 16 THEN 'Comprehensive $1000 Deductible'
        WHEN 17 THEN 'Collision Other Deductible' WHEN 18 THEN 'Comprehensive Other Deductible'
        WHEN 99 THEN 'Other' END;

-- sum() skips nulls. coalesce(figure, missing_value('...')) raises a data error instead, so that record isolation
-- names the record. It is volatile so that the planner never calls it ahead of time.
CREATE OR REPLACE FUNCTION {{$rules}}.missing_value(what text) RETURNS numeric
    LANGUAGE plpgsql VOLATILE PARALLEL SAFE COST 1
    AS $$ BEGIN RAISE null_value_not_allowed USING MESSAGE = pg_catalog.format('a record lacks %s', what); END $$;

GRANT EXECUTE ON FUNCTION
    {{$rules}}.hds_version(),
    {{$rules}}.datediff(date, date),
    {{$rules}}.months_in_window(date, date, date, date),
    {{$rules}}.earned_premium(text, numeric, numeric, date, date, date, date),
    {{$rules}}.car_years(text, numeric, date, date, date, date),
    {{$rules}}.written_premium(text, numeric, date, date, date),
    {{$rules}}.is_incurred(text, date, date, date, date, date),
    {{$rules}}.paid_loss(text, numeric, date, date, date, date, date),
    {{$rules}}.outstanding_loss(text, numeric, date, date, date, date, date),
    {{$rules}}.incurred_loss(text, numeric, date, date, date, date, date),
    {{$rules}}.incurred_count(text, numeric, date, date, date, date, date),
    {{$rules}}.occurrence(text, text, date, date, date, date, date),
    {{$rules}}.round_amount(numeric),
    {{$rules}}.reporting_code(text, text),
    {{$rules}}.reporting_name(integer),
    {{$rules}}.refuse_zero_months(numeric),
    {{$rules}}.missing_value(text)
TO {{ident .Worker.Name}}, {{ident .Pattern.Name}}, {{ident .Rehearsal.Name}};
