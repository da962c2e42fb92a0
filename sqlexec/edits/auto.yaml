# The auto tables. An adopted table may have char or integer columns, so the checks cast where the type matters.
- table: personal_auto_policy
  period: accounting_date
  amounts: [premium_amount, exposure]
  edits:
    - &state
      id: state
      severity: reject
      wording: The state is not a postal code in capitals
      check: >-
        state::text = ANY ('{AK,AL,AR,AZ,CA,CO,CT,DC,DE,FL,GA,HI,IA,ID,IL,IN,KS,KY,LA,MA,MD,ME,MI,MN,MO,MS,
        MT,NC,ND,NE,NH,NJ,NM,NV,NY,OH,OK,OR,PA,PR,RI,SC,SD,TN,TX,UT,VA,VT,WA,WI,WV,WY}')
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
      check: >-
        12 * (date_part('year', accounting_term_expiration::timestamp) - date_part('year', accounting_date::timestamp))
        + date_part('month', accounting_term_expiration::timestamp) - date_part('month', accounting_date::timestamp)
        = months_covered
    - id: booked-early
      severity: reject
      wording: The accounting date is over three years before the effective date
      check: accounting_date >= effective_date - interval '3 years'
    - &zip
      id: zip
      severity: warn
      wording: The ZIP is not five digits, or its first three are not the state's
      # Each state's ranges of ZIP prefixes. A state that is not listed passes, since another edit rejects it.
      check: >-
        CASE WHEN length(zip_code::text) <> 5 OR ltrim(zip_code::text, '0123456789') <> '' THEN false
        ELSE left(zip_code::text, 3)::integer <@ CASE state::text
        WHEN 'AK' THEN '{[995,999]}'::int4multirange WHEN 'AL' THEN '{[350,369]}' WHEN 'AR' THEN '{[716,729],[755,755]}'
        WHEN 'AZ' THEN '{[850,865]}' WHEN 'CA' THEN '{[900,961]}' WHEN 'CO' THEN '{[800,816]}' WHEN 'CT' THEN '{[60,69]}'
        WHEN 'DC' THEN '{[200,200],[202,205],[569,569]}' WHEN 'DE' THEN '{[197,199]}' WHEN 'FL' THEN '{[320,349]}'
        WHEN 'GA' THEN '{[300,319],[398,399]}' WHEN 'HI' THEN '{[967,968]}' WHEN 'IA' THEN '{[500,528]}'
        WHEN 'ID' THEN '{[832,838]}' WHEN 'IL' THEN '{[600,629]}' WHEN 'IN' THEN '{[460,479]}' WHEN 'KS' THEN '{[660,679]}'
        WHEN 'KY' THEN '{[400,427]}' WHEN 'LA' THEN '{[700,714]}' WHEN 'MA' THEN '{[10,27],[55,55]}'
        WHEN 'MD' THEN '{[206,219]}' WHEN 'ME' THEN '{[39,49]}' WHEN 'MI' THEN '{[480,499]}' WHEN 'MN' THEN '{[550,567]}'
        WHEN 'MO' THEN '{[630,658]}' WHEN 'MS' THEN '{[386,397]}' WHEN 'MT' THEN '{[590,599]}' WHEN 'NC' THEN '{[270,289]}'
        WHEN 'ND' THEN '{[580,588]}' WHEN 'NE' THEN '{[680,693]}' WHEN 'NH' THEN '{[30,38]}' WHEN 'NJ' THEN '{[70,89]}'
        WHEN 'NM' THEN '{[870,884]}' WHEN 'NV' THEN '{[889,898]}' WHEN 'NY' THEN '{[5,5],[63,63],[100,149]}'
        WHEN 'OH' THEN '{[430,459]}' WHEN 'OK' THEN '{[730,732],[734,749]}' WHEN 'OR' THEN '{[970,979]}'
        WHEN 'PA' THEN '{[150,196]}' WHEN 'PR' THEN '{[6,7],[9,9]}' WHEN 'RI' THEN '{[28,29]}' WHEN 'SC' THEN '{[290,299]}'
        WHEN 'SD' THEN '{[570,577]}' WHEN 'TN' THEN '{[370,385]}' WHEN 'TX' THEN '{[733,733],[750,799],[885,885]}'
        WHEN 'UT' THEN '{[840,847]}' WHEN 'VA' THEN '{[201,201],[220,246]}' WHEN 'VT' THEN '{[50,54],[56,59]}'
        WHEN 'WA' THEN '{[980,994]}' WHEN 'WI' THEN '{[530,549]}' WHEN 'WV' THEN '{[247,268]}'
        WHEN 'WY' THEN '{[820,831],[834,834]}' END END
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
  period: accounting_date
  amounts: [loss_amount, claim_count]
  losses:
    company: company_code
    state: state
    claim: [occurrence_identifier]
    reserve: transaction_code = '3'
    amount: loss_amount
  edits:
    - *state
    - id: transaction-code
      severity: reject
      wording: The transaction code is not 2, 3, 6 or 7
      check: transaction_code IN ('2', '3', '6', '7')
    - id: accident-after-booking
      severity: reject
      wording: The accident's month is after the accounting month
      check: >-
        accident_date <= accounting_date
        OR date_trunc('month', accident_date::timestamp) = date_trunc('month', accounting_date::timestamp)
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
