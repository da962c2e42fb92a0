name: homeowners
version: 1.0.0
description: Homeowners premium and loss transactions
requires: {core: "^1.0"}

tables:
  - table: ho_policy
    columns:
      - &booking
        company_code: text
        state: text
        county_code: text
        territory: text
        zip_code: text
        transaction_code: text
        accounting_date: date
        policy_form: text
      - accounting_term_expiration: date
        months_covered: integer
        premium_amount: numeric
        monthly_premium_amount: numeric
        exposure: numeric
        policy_number: text
        small_premium_code: text
      - &risk
        reporting_form: text
        reporting_category: text
        primary_property_amount: numeric
        line_of_insurance: text
        area_code: text
        annual_statement_line: text
        program_code: text
        loss_settlement_code: text
        deductible_type_code: text
        deductible_code: text
        wind_hail_deductible_code: text
        class_code: text
        construction_code: text
        fire_protection_code: text
        year_built: text
        liability_limit: numeric
        medical_payments_code: text
        fuel_property_code: text
        fuel_liability_code: text
        occupancy_code: text
        home_business_code: text
        families_code: text
        ordinance_or_law_code: text
        theft_deductible_code: text
        contents_amount: numeric
        nc_enhancement_code: text
        mold_code: text
        pool_code: text
        zip_suffix: text
        building_code_grade: text
        state_exception_1: text
        state_exception_2: text
        state_exception_3: text
        state_exception_4: text
        company_use: text
    # A ZIP code with its suffix is a handful of houses.
    withheld: [policy_number, company_use, zip_suffix]
    subject: [company_code, policy_number]
    period: accounting_date
    amounts: [premium_amount, exposure]
    totals:
      line: homeowners
      company: company_code
      state: state
      written_premium: CASE WHEN transaction_code IN ('1', '8') THEN premium_amount END
    edits:
      - &state {id: state, severity: reject, wording: The state is not a postal code in capitals, check: is_state(state::text)}
      - {id: transaction-code, severity: reject, wording: The transaction code is not 1 or 8, check: "transaction_code IN ('1', '8')"}
      - {id: months-covered, severity: reject, wording: Months covered is under 1, check: months_covered >= 1}
      - id: term
        severity: reject
        wording: The term's expiration is not months covered after the accounting date
        check: datediff(accounting_date, accounting_term_expiration) = months_covered
      - &zip
        id: zip
        severity: warn
        wording: The ZIP is not five digits, or its first three are not the state's
        check: zip_fits_state(zip_code::text, state::text)
      - &form
        id: policy-form
        severity: warn
        wording: The form is not a known code
        check: policy_form IS NULL OR form_category(policy_form::text) IS NOT NULL
      - {id: long-term, severity: warn, wording: Months covered is over 36, check: months_covered <= 36}
      - {id: zero-premium, severity: warn, wording: The premium is zero, check: premium_amount <> 0}
      - id: exposure-sign
        severity: warn
        wording: Premium and exposure have opposite signs
        check: NOT (premium_amount > 0 AND exposure < 0 OR premium_amount < 0 AND exposure > 0)
      - {id: exposure-on-8, severity: warn, wording: Transaction 8 has an exposure, check: transaction_code <> '8' OR exposure = 0}
    suspects:
      name: ho_policy_suspects
      columns: >-
        company_code::text, state::text, policy_form::text, transaction_code::text, accounting_date::date,
        accounting_term_expiration::date, months_covered::numeric, premium_amount::numeric, exposure::numeric
      needed:
        - &no_date {problem: no accounting date, when: accounting_date IS NULL}
        - &no_state {problem: no state, when: state IS NULL}
        - &no_form {problem: no form, when: policy_form IS NULL}
        - &no_transaction {problem: no transaction code, when: transaction_code IS NULL}
        - {problem: no months covered, when: months_covered IS NULL}
        - {problem: no term expiration, when: accounting_term_expiration IS NULL}
        - {problem: no premium, when: premium_amount IS NULL}
        - {problem: no exposure, when: "exposure IS NULL AND transaction_code = '1' AND is_dwelling_form(policy_form::text)"}

  - table: ho_claim
    columns:
      - *booking
      - accident_date: date
        loss_amount: numeric
        claim_count: integer
        cause_of_loss_code: text
        claim_number: text
        claim_identifier: text
        limited_coding_code: text
      - *risk
    withheld: [company_use, zip_suffix]
    # On a loss, the field for the company's own use usually holds the policy number.
    subject: [company_code, company_use]
    period: accounting_date
    amounts: [loss_amount, claim_count]
    losses:
      company: company_code
      state: state
      claim: [claim_number]
      reserve: transaction_code = '3'
      amount: loss_amount
    totals:
      line: homeowners
      company: company_code
      state: state
      paid_loss: CASE WHEN transaction_code = '2' THEN loss_amount END
      outstanding_loss: CASE WHEN transaction_code = '3' THEN loss_amount END
    edits:
      - *state
      - id: transaction-code
        severity: reject
        wording: The transaction code is not 2, 3, 6 or 7
        check: transaction_code IN ('2', '3', '6', '7')
      - id: accident-after-booking
        severity: reject
        wording: The accident's month is after the accounting month
        check: accident_date <= accounting_date OR datediff(accident_date, accounting_date) = 0
      - {id: negative-reserve, severity: reject, wording: The reserve is negative, check: transaction_code <> '3' OR loss_amount >= 0}
      - *zip
      - *form
      - id: cause-of-loss
        severity: warn
        wording: The cause is not a known code
        check: cause_of_loss_code IS NULL OR cause_group(cause_of_loss_code::text) IS NOT NULL
      - {id: zero-payment, severity: warn, wording: The payment is zero, check: transaction_code <> '2' OR loss_amount <> 0}
      - {id: claim-count, severity: warn, wording: "The claim count is not 1, 0 or -1", check: "claim_count IN (1, 0, -1)"}
      - id: count-on-expense
        severity: warn
        wording: The claim count is not 0 on an expense
        check: transaction_code NOT IN ('6', '7') OR claim_count = 0
      - id: reserve-month
        severity: warn
        wording: The reserve is not booked in a quarter's last month
        check: transaction_code <> '3' OR date_part('month', accounting_date::timestamp) IN (3, 6, 9, 12)
    suspects:
      name: ho_claim_suspects
      columns: >-
        company_code::text, state::text, policy_form::text, transaction_code::text, accounting_date::date,
        accident_date::date, loss_amount::numeric, claim_count::numeric
      needed:
        - *no_date
        - *no_state
        - *no_form
        - *no_transaction
        - {problem: no accident date, when: accident_date IS NULL}
        - {problem: no loss amount, when: loss_amount IS NULL}

views:
  - name: ho_policy_totals
    sql: |-
      SELECT date_trunc('month', accounting_date::timestamp)::date AS period, company_code::text, state::text, policy_form::text,
             transaction_code::text, transaction_name(transaction_code::text),
             count(*) AS records, sum(premium_amount::numeric) AS premium_amount, sum(exposure::numeric) AS exposure
      FROM ho_policy GROUP BY 1, 2, 3, 4, 5
  - name: ho_claim_totals
    sql: |-
      SELECT date_trunc('month', accounting_date::timestamp)::date AS period, company_code::text, state::text, policy_form::text,
             transaction_code::text, transaction_name(transaction_code::text),
             count(*) AS records, sum(loss_amount::numeric) AS loss_amount, sum(claim_count::numeric) AS claim_count
      FROM ho_claim GROUP BY 1, 2, 3, 4, 5
