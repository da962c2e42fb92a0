# Personal auto premium, exposure and losses by coverage.
name: auto-coverage
requires: {hds: "^1.0", packs: {auto: "^1.0"}}
params:
  from: {type: date, description: "The window's first day, the first of a month"}
  to: {type: date, description: "The day after the window, the first of a month"}
  valued: {type: date, description: "The valuation date, the last day of a quarter"}
  state: {type: text, default: null, description: "A postal code; without it, every state"}
  company: {type: text, default: null, description: "A company code; without it, every company"}

# A record that breaks a rejecting edit cannot give a right figure, and losses that are not loaded would read as none.
valid_only: true
valuation: {param: valued, before: to, company: company, state: state}

setup: |
  SELECT refuse_call(coalesce(window_problem(:'from', :'to', :'valued'), state_problem(:'state')));

  -- The planner overestimates the groups, and would sort every record on disk to form them.
  SET enable_sort = off;

  -- A record that lacks what a figure needs raises a data error as it is read: sum() would pass over it in silence.
  CREATE TEMP VIEW premium_records AS
  SELECT tableoid, ctid, coverage_code, deductible_code, transaction_code,
         accounting_date, accounting_term_expiration, months_covered,
         CASE WHEN num_nulls(transaction_code, premium_amount, months_covered, accounting_date, accounting_term_expiration) = 0
              THEN premium_amount
              ELSE missing_value('its transaction code, premium, months covered, accounting date or term expiration') END AS premium,
         coalesce(exposure, CASE WHEN transaction_code = '1' AND coverage_code IS DISTINCT FROM '9'
                                 THEN missing_value('its exposure') ELSE 0 END) AS exposure
  FROM personal_auto_policy
  WHERE (:'state'::text IS NULL OR coalesce(state, missing_value('its state')::text) = :'state')
    AND (:'company'::text IS NULL OR coalesce(company_code, missing_value('its company')::text) = :'company');

  CREATE TEMP VIEW loss_records AS
  SELECT tableoid, ctid, company_code, reporting_code(coverage_code, deductible_code) AS reporting_code,
         occurrence(transaction_code, occurrence_identifier, accident_date, accounting_date, :'from', :'to', :'valued') AS occurrence,
         coalesce(incurred_count(transaction_code, coalesce(claim_count, 0), accident_date, accounting_date, :'from', :'to', :'valued'),
                  missing_value('its transaction code, accident date or accounting date')) AS incurred_count,
         coalesce(incurred_loss(transaction_code, loss_amount, accident_date, accounting_date, :'from', :'to', :'valued'),
                  missing_value('its loss amount')) AS incurred_loss
  FROM personal_auto_claim
  WHERE (:'state'::text IS NULL OR coalesce(state, missing_value('its state')::text) = :'state')
    AND (:'company'::text IS NULL OR coalesce(company_code, missing_value('its company')::text) = :'company');

extract: |
  -- A rule is linear in its amount, so records that agree on everything else are added up first, and it runs once for them all.
  WITH terms AS (
      SELECT coverage_code, deductible_code, transaction_code, months_covered,
             months_in_window(accounting_date, accounting_term_expiration, :'from', :'to') AS months_earned,
             sum(premium) AS premium, sum(exposure) AS exposure
      FROM premium_records
      GROUP BY coverage_code, deductible_code, transaction_code, months_covered, accounting_date, accounting_term_expiration
  ), accidents AS (
      -- Companies number their claims separately.
      SELECT reporting_code, company_code, occurrence, sum(incurred_count) AS incurred_count, sum(incurred_loss) AS incurred_loss
      FROM loss_records
      GROUP BY 1, 2, 3
  ), parts (reporting_code, earned_premium, car_months, incurred_count, occurrences, incurred_loss) AS (
      SELECT reporting_code(coverage_code, deductible_code), earned_share(transaction_code, premium, months_earned, months_covered),
             exposure_months(transaction_code, exposure, months_earned), 0, 0, 0
      FROM terms
      UNION ALL
      SELECT reporting_code, 0, 0, incurred_count, num_nonnulls(occurrence), incurred_loss FROM accidents
  )
  SELECT reporting_code,
         reporting_name(reporting_code) AS reporting_name,
         round_amount(sum(earned_premium)) AS earned_premium,
         round_amount(in_years(sum(car_months))) AS car_years,
         sum(incurred_count) AS incurred_count,
         sum(occurrences)::bigint AS occurrences,
         round_amount(sum(incurred_loss)) AS incurred_loss
  FROM parts
  GROUP BY reporting_code
  ORDER BY reporting_code;

results:
  - name: coverage
    keys: [reporting_code, reporting_name]
    count: occurrences
    additive: [earned_premium, car_years, incurred_count, occurrences, incurred_loss]
    ratios: {loss_ratio: [incurred_loss, earned_premium]}
    explain: |
      SELECT *, reporting_name(reporting_code) AS reporting_name
      FROM (
          SELECT tableoid, ctid, reporting_code(coverage_code, deductible_code) AS reporting_code,
                 earned_premium(transaction_code, premium, months_covered, accounting_date, accounting_term_expiration, :'from', :'to') AS earned_premium,
                 car_years(transaction_code, exposure, accounting_date, accounting_term_expiration, :'from', :'to') AS car_years,
                 0 AS incurred_count, NULL AS occurrences, 0 AS incurred_loss
          FROM premium_records
          UNION ALL
          SELECT tableoid, ctid, reporting_code, 0, 0, incurred_count, occurrence || ' of ' || coalesce(company_code, ''), incurred_loss
          FROM loss_records
      ) AS records
