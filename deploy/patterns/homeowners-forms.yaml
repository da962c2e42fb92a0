# Homeowners premium, exposure and losses by company, state and form.
name: homeowners-forms
requires: {hds: "^1.0", packs: {homeowners: "^1.0"}}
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
  SELECT tableoid, ctid, company_code, state, policy_form, transaction_code, accounting_date, accounting_term_expiration, months_covered,
         months_in_window(accounting_date, accounting_term_expiration, :'from', :'to') AS months_earned,
         CASE WHEN num_nulls(transaction_code, premium_amount, months_covered, accounting_date, accounting_term_expiration) = 0
              THEN premium_amount
              ELSE missing_value('its transaction code, premium, months covered, accounting date or term expiration') END AS premium,
         coalesce(exposure, houses(transaction_code, policy_form, NULL), missing_value('its exposure')) AS exposure
  FROM ho_policy
  WHERE (:'state'::text IS NULL OR coalesce(state, missing_value('its state')::text) = :'state')
    AND (:'company'::text IS NULL OR coalesce(company_code, missing_value('its company')::text) = :'company');

  CREATE TEMP VIEW loss_records AS
  SELECT tableoid, ctid, company_code, state, policy_form,
         paid_loss(transaction_code, loss_amount, accident_date, accounting_date, :'from', :'to', :'valued') AS paid_loss,
         coalesce(incurred_count(transaction_code, coalesce(claim_count, 0), accident_date, accounting_date, :'from', :'to', :'valued'),
                  missing_value('its transaction code, accident date or accounting date')) AS incurred_count,
         coalesce(incurred_loss(transaction_code, loss_amount, accident_date, accounting_date, :'from', :'to', :'valued'),
                  missing_value('its loss amount')) AS incurred_loss
  FROM ho_claim
  WHERE (:'state'::text IS NULL OR coalesce(state, missing_value('its state')::text) = :'state')
    AND (:'company'::text IS NULL OR coalesce(company_code, missing_value('its company')::text) = :'company');

extract: |
  -- A rule is linear in its amount and its months. So their products are added up first, and it runs once on each sum, as for one month.
  WITH terms AS (
      SELECT company_code, state, policy_form, transaction_code, months_covered,
             sum(written_premium(transaction_code, premium, accounting_date, :'from', :'to')) AS written_premium,
             sum(premium * months_earned) AS premium_by_months, sum(exposure * months_earned) AS exposure_by_months
      FROM premium_records
      GROUP BY 1, 2, 3, 4, 5
  ), parts (company_code, state, policy_form, written_premium, earned_premium, house_months, incurred_count, paid_loss, incurred_loss) AS (
      SELECT company_code, state, policy_form, written_premium, earned_share(transaction_code, premium_by_months, 1, months_covered),
             exposure_months(transaction_code, houses(transaction_code, policy_form, exposure_by_months), 1), 0, 0, 0
      FROM terms
      UNION ALL
      SELECT company_code, state, policy_form, 0, 0, 0, sum(incurred_count), sum(paid_loss), sum(incurred_loss)
      FROM loss_records
      GROUP BY 1, 2, 3
  )
  SELECT company_code, state, policy_form,
         round_amount(sum(written_premium)) AS written_premium,
         round_amount(sum(earned_premium)) AS earned_premium,
         round_amount(in_years(sum(house_months))) AS house_years,
         sum(incurred_count) AS incurred_count,
         round_amount(sum(paid_loss)) AS paid_loss,
         round_amount(sum(incurred_loss)) AS incurred_loss,
         loss_ratio(sum(incurred_loss), sum(earned_premium)) AS loss_ratio
  FROM parts
  GROUP BY company_code, state, policy_form
  ORDER BY company_code COLLATE "C", state COLLATE "C", policy_form COLLATE "C";

results:
  - name: forms
    keys: [company_code, state, policy_form]
    count: incurred_count
    additive: [written_premium, earned_premium, house_years, incurred_count, paid_loss, incurred_loss]
    ratios: {loss_ratio: [incurred_loss, earned_premium]}
    explain: |
      SELECT tableoid, ctid, company_code, state, policy_form,
             written_premium(transaction_code, premium, accounting_date, :'from', :'to') AS written_premium,
             earned_premium(transaction_code, premium, months_covered, accounting_date, accounting_term_expiration, :'from', :'to') AS earned_premium,
             house_years(transaction_code, policy_form, exposure, accounting_date, accounting_term_expiration, :'from', :'to') AS house_years,
             0 AS incurred_count, 0 AS paid_loss, 0 AS incurred_loss
      FROM premium_records
      UNION ALL
      SELECT tableoid, ctid, company_code, state, policy_form, 0, 0, 0, incurred_count, paid_loss, incurred_loss FROM loss_records
