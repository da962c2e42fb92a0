name: auto
version: 1.0.0
description: Personal auto premium and loss transactions
requires: {core: "^1.0"}

# An adopted table may have char or integer columns, so checks and views cast where the type matters.
tables:
  - table: personal_auto_policy
    columns:
      - &booking
        company_code: text
        state: text
        territory: text
        zip_code: text
        transaction_code: text
        accounting_date: date
      - accounting_term_expiration: date
        months_covered: integer
        premium_amount: numeric
        monthly_premium_amount: numeric
        exposure: numeric
        coverage_code: text
        deductible_code: text
        deductible_amount: numeric
        effective_date: date
        expiration_date: date
        policy_identifier: text
      - &vehicle
        vin: text
        line_of_insurance: text
        subline_code: text
        program_code: text
        operator_age_code: text
        sex_marital_status_code: text
        vehicle_use_code: text
        liability_limit_code: text
        model_year: text
    withheld: [policy_identifier, vin]
    subject: [company_code, policy_identifier]
    period: accounting_date
    amounts: [premium_amount, exposure]
    totals:
      line: auto
      company: company_code
      state: state
      written_premium: CASE WHEN transaction_code IN ('1', '8') THEN premium_amount END
    edits:
      - &state
        id: state
        severity: reject
        wording: The state is not a postal code in capitals
        check: is_state(state::text)
      - id: transaction-code
        severity: reject
        wording: The transaction code is not 1 or 8
        check: transaction_code IN ('1', '8')
      - id: months-covered
        severity: reject
        wording: Months covered is under 1
        check: months_covered >= 1
      - id: term
        severity: reject
        wording: The term's expiration is not months covered after the accounting date
        check: datediff(accounting_date, accounting_term_expiration) = months_covered
      - id: booked-early
        severity: reject
        wording: The accounting date is over three years before the effective date
        check: accounting_date >= effective_date - interval '3 years'
      - &zip
        id: zip
        severity: warn
        wording: The ZIP is not five digits, or its first three are not the state's
        check: zip_fits_state(zip_code::text, state::text)
      - &coverage
        id: coverage-code
        severity: warn
        wording: The coverage is not a known code
        check: coverage_code::text = ANY ('{1,2,3,4,5,6,7,8,9,T,X,Y}')
      - id: long-term
        severity: warn
        wording: Months covered is over 36
        check: months_covered <= 36
      - id: zero-premium
        severity: warn
        wording: The premium is zero
        check: premium_amount <> 0
      - id: exposure-sign
        severity: warn
        wording: Premium and exposure have opposite signs
        check: NOT (premium_amount > 0 AND exposure < 0 OR premium_amount < 0 AND exposure > 0)
      - id: exposure-on-8
        severity: warn
        wording: Transaction 8 has an exposure
        check: transaction_code <> '8' OR exposure = 0
    suspects:
      name: auto_policy_suspects
      columns: >-
        company_code::text, state::text, coverage_code::text, transaction_code::text, accounting_date::date,
        accounting_term_expiration::date, months_covered::numeric, premium_amount::numeric, exposure::numeric
      needed:
        - &no_date {problem: no accounting date, when: accounting_date IS NULL}
        - &no_state {problem: no state, when: state IS NULL}
        - &no_coverage {problem: no coverage code, when: coverage_code IS NULL}
        - &no_transaction {problem: no transaction code, when: transaction_code IS NULL}
        - {problem: no months covered, when: months_covered IS NULL}
        - {problem: no term expiration, when: accounting_term_expiration IS NULL}
        - {problem: no premium, when: premium_amount IS NULL}
        - {problem: no exposure, when: "exposure IS NULL AND transaction_code = '1' AND coverage_code IS DISTINCT FROM '9'"}

  - table: personal_auto_claim
    columns:
      - *booking
      - accident_date: date
        loss_amount: numeric
        claim_count: integer
        coverage_code: text
        deductible_code: text
        deductible_amount: numeric
        occurrence_identifier: text
        claim_identifier: text
      - *vehicle
      - cause_of_loss_code: text
    withheld: [vin]
    # A loss record has no policy number, and often no VIN. One accident is one policyholder's.
    subject: [company_code, occurrence_identifier]
    period: accounting_date
    amounts: [loss_amount, claim_count]
    losses:
      company: company_code
      state: state
      claim: [occurrence_identifier]
      reserve: transaction_code = '3'
      amount: loss_amount
    totals:
      line: auto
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
      - id: negative-reserve
        severity: reject
        wording: The reserve is negative
        check: transaction_code <> '3' OR loss_amount >= 0
      - *zip
      - *coverage
      - id: zero-payment
        severity: warn
        wording: The payment is zero
        check: transaction_code <> '2' OR loss_amount <> 0
      - id: claim-count
        severity: warn
        wording: The claim count is not 1, 0 or -1
        check: claim_count IN (1, 0, -1)
      - id: count-on-expense
        severity: warn
        wording: The claim count is not 0 on an expense
        check: transaction_code NOT IN ('6', '7') OR claim_count = 0
      - id: reserve-month
        severity: warn
        wording: The reserve is not booked in a quarter's last month
        check: transaction_code <> '3' OR date_part('month', accounting_date::timestamp) IN (3, 6, 9, 12)
    suspects:
      name: auto_claim_suspects
      columns: >-
        company_code::text, state::text, coverage_code::text, transaction_code::text, accounting_date::date,
        accident_date::date, loss_amount::numeric, claim_count::numeric
      needed:
        - *no_date
        - *no_state
        - *no_coverage
        - *no_transaction
        - {problem: no accident date, when: accident_date IS NULL}
        - {problem: no loss amount, when: loss_amount IS NULL}

views:
  - name: auto_codes
    sql: |-
      WITH characters AS (SELECT chr(point) AS code FROM generate_series(ascii('0'), ascii('Z')) AS point)
      SELECT field, code, meaning
      FROM (
          SELECT 'transaction_code', code, transaction_name(code) FROM characters
          UNION ALL SELECT 'coverage_code', code, coverage_name(code) FROM characters
          UNION ALL VALUES ('deductible_code', '0', 'Full coverage'), ('deductible_code', '2', '$100'), ('deductible_code', '4', '$250'),
                           ('deductible_code', '5', '$500'), ('deductible_code', '6', '$1000')
          UNION ALL SELECT 'state', a.code || b.code, state_name(a.code || b.code) FROM characters AS a, characters AS b
      ) AS codes (field, code, meaning)
      WHERE meaning IS NOT NULL
  - name: auto_policy_totals
    sql: |-
      SELECT date_trunc('month', accounting_date::timestamp)::date AS period,
             state::text, state_name(state::text), coverage_code::text, coverage_name(coverage_code::text),
             transaction_code::text, transaction_name(transaction_code::text),
             count(*) AS records, sum(premium_amount::numeric) AS premium_amount, sum(exposure::numeric) AS exposure
      FROM personal_auto_policy GROUP BY 1, 2, 4, 6
  - name: auto_claim_totals
    sql: |-
      SELECT date_trunc('month', accounting_date::timestamp)::date AS period,
             state::text, state_name(state::text), coverage_code::text, coverage_name(coverage_code::text),
             transaction_code::text, transaction_name(transaction_code::text),
             count(*) AS records, sum(loss_amount::numeric) AS loss_amount, sum(claim_count::numeric) AS claim_count
      FROM personal_auto_claim GROUP BY 1, 2, 4, 6
