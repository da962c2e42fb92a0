# A year of the homeowners market by ZIP code: policies, premium, why policies ended, and losses.
name: homeowners-market
requires: {hds: "^1.0", packs: {market: "^1.0"}}
params:
  year: {type: integer, description: "The calendar year"}
  valued: {type: date, description: "The day as of which the year's claims are taken"}
  state: {type: text, default: null, description: "A postal code; without it, every state"}
  company: {type: text, default: null, description: "A company code; without it, every company"}

# A record that breaks a rejecting edit cannot give a right figure, and terms or losses that are not loaded would read as none.
valid_only: true
valuation: {param: valued, company: company, state: state, year: year}

setup: |
  SELECT refuse_call(CASE WHEN :'year'::bigint NOT BETWEEN 1900 AND 2999 THEN 'year must be a year of four digits'
                          WHEN extract(year FROM :'valued'::date) < :'year'::bigint THEN 'valued must not be before the year'
                          ELSE state_problem(:'state') END);

  CREATE TEMP VIEW asked AS
  SELECT make_date(:'year', 1, 1) AS year_from, make_date(:'year'::integer + 1, 1, 1) AS year_to;

  CREATE TEMP VIEW term_records AS
  SELECT policy_term.tableoid, policy_term.ctid, state, zip_code, coverage_amount,
         is_in_force(effective_date, expiration_date, end_date, year_to - 1) AS in_force,
         term_written_premium(written_premium, effective_date, year_from, year_to) AS written_premium,
         daily_earned_premium(written_premium, effective_date, expiration_date, end_date, year_from, year_to) AS earned_premium,
         days_covered(effective_date, expiration_date, end_date, year_from, year_to) AS days,
         ending_in_window(end_reason, expiration_date, end_date, year_from, year_to) AS ending
  FROM policy_term, asked
  WHERE line = 'homeowners'
    AND (:'state'::text IS NULL OR state = :'state') AND (:'company'::text IS NULL OR company_code = :'company');

  CREATE TEMP VIEW known_claims AS
  SELECT claim.tableoid, claim.ctid, company_code, claim_identifier, state, zip_code, peril,
         loss_date >= year_from AND loss_date < year_to AS is_of_year
  FROM claim, asked
  WHERE line = 'homeowners' AND claim_exists(reported_date, :'valued')
    AND (:'state'::text IS NULL OR state = :'state') AND (:'company'::text IS NULL OR company_code = :'company');

  CREATE TEMP VIEW event_records AS
  SELECT claim_event.tableoid, claim_event.ctid, company_code, claim_identifier, state, zip_code, peril,
         coalesce(event_payment(kind, amount, event_date, :'valued'), 0) AS paid,
         reserve_setting(kind, amount, event_date, sequence, :'valued') AS reserve_setting
  FROM known_claims LEFT JOIN claim_event USING (company_code, claim_identifier)
  WHERE is_of_year;

  -- The year's claims, each as it stands on the day.
  CREATE TEMP VIEW claim_records AS
  SELECT company_code, claim_identifier, state, zip_code, peril, sum(paid) AS paid, reserve_of(max(reserve_setting)) AS reserve
  FROM event_records
  GROUP BY company_code, claim_identifier, state, zip_code, peril;

  -- For explanations: a claim counts as itself, and its money as its payments and the last event to set its reserve.
  CREATE TEMP VIEW loss_contributions AS
  SELECT tableoid, ctid, c.state, c.zip_code, c.peril, (paid > 0)::integer AS paid_claims, 0 AS paid_loss, 0 AS incurred_loss
  FROM claim_records AS c JOIN known_claims USING (company_code, claim_identifier)
  UNION ALL
  SELECT tableoid, ctid, state, zip_code, peril, 0, paid,
         paid + CASE WHEN reserve_setting = max(reserve_setting) OVER of_claim THEN reserve_of(reserve_setting) ELSE 0 END
  FROM event_records
  WINDOW of_claim AS (PARTITION BY state, zip_code, peril, company_code, claim_identifier);

extract: |
  WITH parts (state, zip_code, policies_in_force, coverage_amount, written_premium, earned_premium, days,
              nonrenewals, nonpayment_cancellations, company_cancellations, paid_claims, paid_loss, incurred_loss) AS (
      SELECT state, zip_code, count(*) FILTER (WHERE in_force), coalesce(sum(coverage_amount) FILTER (WHERE in_force), 0),
             sum(written_premium), sum(earned_premium), sum(days),
             count(*) FILTER (WHERE ending = 'nonrenewal'), count(*) FILTER (WHERE ending = 'nonpayment'),
             count(*) FILTER (WHERE ending = 'company'), 0, 0, 0
      FROM term_records
      GROUP BY state, zip_code
      UNION ALL
      SELECT state, zip_code, 0, 0, 0, 0, 0, 0, 0, 0, count(*) FILTER (WHERE paid > 0), sum(paid), sum(paid + reserve)
      FROM claim_records
      GROUP BY state, zip_code
      UNION ALL
      -- A ZIP code that has only other years' claims has its row too.
      SELECT state, zip_code, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 FROM known_claims GROUP BY state, zip_code
  )
  SELECT state, zip_code,
         sum(policies_in_force)::bigint AS policies_in_force,
         round_amount(sum(coverage_amount)) AS coverage_amount,
         round_amount(sum(written_premium)) AS written_premium,
         round_amount(sum(earned_premium)) AS earned_premium,
         round_amount(years_covered(sum(days), year_from, year_to)) AS house_years,
         sum(nonrenewals)::bigint AS nonrenewals,
         sum(nonpayment_cancellations)::bigint AS nonpayment_cancellations,
         sum(company_cancellations)::bigint AS company_cancellations,
         sum(paid_claims)::bigint AS paid_claims,
         round_amount(sum(paid_loss)) AS paid_loss,
         round_amount(sum(incurred_loss)) AS incurred_loss
  FROM parts, asked
  GROUP BY state, zip_code, year_from, year_to
  ORDER BY state COLLATE "C", zip_code COLLATE "C";

  SELECT state, zip_code, peril,
         count(*) FILTER (WHERE paid > 0) AS paid_claims,
         round_amount(sum(paid)) AS paid_loss,
         round_amount(sum(paid + reserve)) AS incurred_loss
  FROM claim_records
  GROUP BY state, zip_code, peril
  ORDER BY state COLLATE "C", zip_code COLLATE "C", peril COLLATE "C";

results:
  - name: market
    keys: [state, zip_code]
    count: policies_in_force
    additive: [policies_in_force, coverage_amount, written_premium, earned_premium, house_years, nonrenewals,
               nonpayment_cancellations, company_cancellations, paid_claims, paid_loss, incurred_loss]
    ratios: {loss_ratio: [incurred_loss, earned_premium]}
    explain: |
      SELECT tableoid, ctid, state, zip_code,
             in_force::integer AS policies_in_force, CASE WHEN in_force THEN coverage_amount END AS coverage_amount,
             written_premium, earned_premium, years_covered(days, year_from, year_to) AS house_years,
             (ending = 'nonrenewal')::integer AS nonrenewals, (ending = 'nonpayment')::integer AS nonpayment_cancellations,
             (ending = 'company')::integer AS company_cancellations, 0 AS paid_claims, 0 AS paid_loss, 0 AS incurred_loss
      FROM term_records, asked
      UNION ALL
      SELECT tableoid, ctid, state, zip_code, 0, 0, 0, 0, 0, 0, 0, 0, paid_claims, paid_loss, incurred_loss FROM loss_contributions
  - name: perils
    keys: [state, zip_code, peril]
    count: paid_claims
    additive: [paid_claims, paid_loss, incurred_loss]
    explain: SELECT * FROM loss_contributions
