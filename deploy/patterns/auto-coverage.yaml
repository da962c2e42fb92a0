# Personal auto premium, exposure and losses by coverage.
name: auto-coverage
requires: {hds: "^1.0"}
params:
  from: {type: date, description: "The window's first day, the first of a month"}
  to: {type: date, description: "The day after the window, the first of a month"}
  valued: {type: date, description: "The valuation date, the last day of a quarter"}
  state: {type: text, default: null, description: "A postal code; without it, every state"}

# A record that breaks a rejecting edit cannot give a right figure, and reserves that are not loaded would read as none.
valid_only: true
valuation: {param: valued, state: state}

setup: |
  -- Parameters are not substituted inside a dollar-quoted body, so the checks read them from here.
  CREATE TEMP TABLE auto_coverage_call AS
  SELECT :'from'::date AS window_from, :'to'::date AS window_to, :'valued'::date AS valued, :'state'::text AS state;

  DO $$
  DECLARE
      asked record;
  BEGIN
      SELECT * INTO STRICT asked FROM pg_temp.auto_coverage_call;
      IF extract(day FROM asked.window_from) IS DISTINCT FROM 1 THEN
          RAISE 'from must be the first day of a month, not %', asked.window_from;
      ELSIF extract(day FROM asked.window_to) IS DISTINCT FROM 1 THEN
          RAISE 'to must be the first day of a month, not %', asked.window_to;
      ELSIF asked.window_to <= asked.window_from THEN
          RAISE 'to (%) must be later than from (%)', asked.window_to, asked.window_from;
      ELSIF coalesce(to_char(asked.valued, 'MM-DD'), '') NOT IN ('03-31', '06-30', '09-30', '12-31') THEN
          RAISE 'valued must be the last day of a quarter, not %', asked.valued;
      ELSIF asked.state <> ALL (string_to_array(
              'AK AL AR AZ CA CO CT DC DE FL GA HI IA ID IL IN KS KY LA MA MD ME MI MN MO MS '
              'MT NC ND NE NH NJ NM NV NY OH OK OR PA PR RI SC SD TN TX UT VA VT WA WI WV WY', ' ')) THEN
          RAISE 'state must be a postal code in capitals, such as ND, not %', quote_literal(asked.state);
      END IF;
  END
  $$;

extract: |
  -- A rule is linear in its amount, so records that agree on everything else are added up first, and it runs once
  -- for them all. A record that lacks what a figure needs raises a data error: sum() would pass over it in silence.
  WITH terms AS (
      SELECT reporting_code(coverage_code, deductible_code) AS reporting_code,
             transaction_code, accounting_date, accounting_term_expiration, months_covered,
             sum(coalesce(premium_amount, CASE WHEN transaction_code IN ('1', '8') THEN missing_value('its premium') ELSE 0 END)) AS premium,
             sum(coalesce(exposure, CASE WHEN transaction_code = '1' AND coverage_code IS DISTINCT FROM '9'
                                         THEN missing_value('its exposure') ELSE 0 END)) AS exposure
      FROM personal_auto_policy
      WHERE :'state'::text IS NULL OR coalesce(state, missing_value('its state')::text) = :'state'
      GROUP BY 1, 2, 3, 4, 5
  ), premiums AS (
      SELECT reporting_code,
             sum(coalesce(earned_premium(transaction_code, premium, months_covered, accounting_date, accounting_term_expiration, :'from', :'to'),
                          missing_value('its transaction code, months covered, accounting date or term expiration'))) AS earned_premium,
             sum(car_years(transaction_code, exposure, accounting_date, accounting_term_expiration, :'from', :'to')) AS car_years
      FROM terms
      GROUP BY 1
  ), accidents AS (
      SELECT reporting_code(coverage_code, deductible_code) AS reporting_code,
             -- Companies number their claims separately.
             company_code, occurrence(transaction_code, occurrence_identifier, accident_date, accounting_date, :'from', :'to', :'valued') AS occurrence,
             sum(coalesce(incurred_count(transaction_code, coalesce(claim_count, 0), accident_date, accounting_date, :'from', :'to', :'valued'),
                          missing_value('its transaction code, accident date or accounting date'))) AS incurred_count,
             sum(coalesce(incurred_loss(transaction_code, loss_amount, accident_date, accounting_date, :'from', :'to', :'valued'),
                          missing_value('its loss amount'))) AS incurred_loss
      FROM personal_auto_claim
      WHERE :'state'::text IS NULL OR coalesce(state, missing_value('its state')::text) = :'state'
      GROUP BY 1, 2, 3
  ), losses AS (
      SELECT reporting_code, sum(incurred_count) AS incurred_count, count(occurrence) AS occurrences, sum(incurred_loss) AS incurred_loss
      FROM accidents
      GROUP BY 1
  )
  SELECT reporting_code,
         reporting_name(reporting_code) AS reporting_name,
         round_amount(coalesce(earned_premium, 0)) AS earned_premium,
         round_amount(coalesce(car_years, 0)) AS car_years,
         coalesce(incurred_count, 0) AS incurred_count,
         coalesce(occurrences, 0) AS occurrences,
         round_amount(coalesce(incurred_loss, 0)) AS incurred_loss
  FROM premiums FULL JOIN losses USING (reporting_code)
  ORDER BY reporting_code;

results:
  - name: coverage
    keys: [reporting_code, reporting_name]
    count: occurrences
    additive: [earned_premium, car_years, incurred_count, occurrences, incurred_loss]
