# Every homeowners transaction booked in some months, for the form ../forms/homeowners-statplan.yaml.
# It is row-level, and reads the withheld columns policy_number, company_use and zip_suffix.
name: homeowners-statplan
requires: {hds: "^1.0", packs: {homeowners: "^1.0"}}
params:
  from: {type: date, description: "The quarter's first day"}
  to: {type: date, description: "The day after the quarter, the first of a month"}
  state: {type: text, default: null, description: "A postal code; without it, every state"}
  company: {type: text, default: null, description: "A company code; without it, every company"}

# A record that breaks a rejecting edit would be refused by the statistical agent too.
valid_only: true
# Months that are not loaded would be filed as months with no business.
valuation: {before: to, company: company, state: state}

setup: |
  SELECT refuse_call(coalesce(
      CASE WHEN extract(day FROM :'from'::date) <> 1 OR extract(day FROM :'to'::date) <> 1 OR :'to'::date <= :'from'::date
           THEN 'from and to must each be the first day of a month, and to must be the later' END,
      state_problem(:'state')));

  -- A record without a date, company or state may belong in the file. It is taken, so that the form refuses it by its line.
  CREATE FUNCTION pg_temp.is_reported(
      booked date, company text, state text, first_day date, day_after date, asked_company text, asked_state text
  ) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
      SELECT (booked >= first_day AND booked < day_after AND company = asked_company AND state = asked_state) IS NOT FALSE
  $$;

# Lines are ordered by all their values, so that the same records always give the same file.
extract: |
  SELECT * FROM (
      SELECT accounting_date, company_code, state, county_code, area_code, territory, transaction_code, annual_statement_line,
             program_code, policy_form, loss_settlement_code, deductible_type_code, deductible_code, wind_hail_deductible_code,
             class_code, construction_code, fire_protection_code, year_built, medical_payments_code, fuel_property_code,
             fuel_liability_code, occupancy_code, home_business_code, families_code, ordinance_or_law_code,
             theft_deductible_code, nc_enhancement_code, mold_code, pool_code, zip_code, zip_suffix, building_code_grade,
             state_exception_1, state_exception_2, state_exception_3, state_exception_4, company_use,
             round(primary_property_amount / 1000) AS insured_thousands, round(liability_limit / 1000) AS liability_thousands,
             round(contents_amount / 1000) AS contents_thousands,
             premium_amount AS amount, exposure, months_covered, small_premium_code, policy_number
      FROM ho_policy WHERE pg_temp.is_reported(accounting_date, company_code, state, :'from', :'to', :'company', :'state')
  ) AS line ORDER BY line;

  SELECT * FROM (
      SELECT accounting_date, company_code, state, county_code, area_code, territory, transaction_code, annual_statement_line,
             program_code, policy_form, loss_settlement_code, deductible_type_code, deductible_code, wind_hail_deductible_code,
             class_code, construction_code, fire_protection_code, year_built, medical_payments_code, fuel_property_code,
             fuel_liability_code, occupancy_code, home_business_code, families_code, ordinance_or_law_code,
             theft_deductible_code, nc_enhancement_code, mold_code, pool_code, zip_code, zip_suffix, building_code_grade,
             state_exception_1, state_exception_2, state_exception_3, state_exception_4, company_use,
             round(primary_property_amount / 1000) AS insured_thousands, round(liability_limit / 1000) AS liability_thousands,
             round(contents_amount / 1000) AS contents_thousands,
             loss_amount AS amount, claim_count, cause_of_loss_code, accident_date, limited_coding_code, claim_number,
             claim_identifier
      FROM ho_claim WHERE pg_temp.is_reported(accounting_date, company_code, state, :'from', :'to', :'company', :'state')
  ) AS line ORDER BY line;

results:
  - {name: premiums}
  - {name: losses}
