# Each rule returns null where a missing value leaves the answer open.

- id: months-between
  signature: datediff(start_date date, end_date date) returns numeric
  # The first days of any two months are within five days of a whole number of mean months apart, so this
  # rounds to the exact number. It takes half the time of working from the years and months.
  sql: |-
    ((end_date - start_date - date_part('day', end_date::timestamp) + date_part('day', start_date::timestamp))
     / 30.436875::float8)::integer
  wording: >-
    The time from one date to another in whole calendar months. The day of the month is ignored. It is negative if
    the second date is in an earlier month.
  examples:
    - description: January 31 to February 1 is one month
      sql: datediff('2000-01-31', '2000-02-01')
      want: "1"
    - description: January 1 to January 31 is none
      sql: datediff('2000-01-01', '2000-01-31')
      want: "0"
    - description: October 1999 to March 2001 is 17 months
      sql: datediff('1999-10-15', '2001-03-15')
      want: "17"
    - description: February back to January is minus one
      sql: datediff('2000-02-01', '2000-01-31')
      want: "-1"

- id: months-in-window
  signature: months_in_window(term_start date, term_expiration date, window_from date, window_to date) returns numeric
  # greatest and least skip nulls, which would turn a missing date into the edge of the window.
  sql: |-
    CASE WHEN num_nulls(term_start, term_expiration, window_from, window_to) > 0 THEN NULL
         WHEN term_expiration <= window_from OR term_start >= window_to THEN 0
         ELSE greatest(0, datediff(greatest(term_start, window_from), least(term_expiration, window_to))) END
  wording: >-
    How many months of a term fall in the reporting window, which includes its first date and excludes its last.
    They run from the later of the two starts to the earlier of the two ends, and are never fewer than none. A
    premium's term starts on its accounting date.
  examples:
    - description: A year from October 1999 has 9 months in 2000
      sql: months_in_window('1999-10-15', '2000-10-15', '2000-01-01', '2001-01-01')
      want: "9"
    - description: A year from October 2000 has 3 months in 2000
      sql: months_in_window('2000-10-15', '2001-10-15', '2000-01-01', '2001-01-01')
      want: "3"
    - description: A term that ended in 1999 has none in 2000
      sql: months_in_window('1998-06-15', '1999-06-15', '2000-01-01', '2001-01-01')
      want: "0"

- id: earned-share
  signature: earned_share(transaction_code text, premium numeric, months_earned numeric, months_covered numeric) returns numeric
  # Shares are carried to 60 places: see round_amount.
  sql: |-
    CASE transaction_code IN ('1', '8')
      WHEN true THEN trim_scale(round(premium * months_earned, 60)
                                / CASE WHEN months_covered = 0 THEN refuse_zero_months(months_covered) ELSE months_covered END)
      WHEN false THEN 0 END
  wording: >-
    A premium is earned evenly over the months that it covers. Only premium transactions (codes 1 and 8) earn. A
    premium that covers no months is an error.
  examples:
    - {description: 3 of 12 months earn 300 of 1200, sql: "earned_share('1', 1200, 3, 12)", want: "300"}

- id: earned-premium
  signature: >-
    earned_premium(transaction_code text, premium numeric, months_covered numeric, term_start date, term_expiration
    date, window_from date, window_to date) returns numeric
  # The first two cases only spare the division, for terms that are wholly outside or inside the window.
  sql: |-
    CASE WHEN (term_expiration <= window_from OR term_start >= window_to) AND months_covered <> 0
              AND num_nulls(transaction_code, premium, term_start, term_expiration, window_from, window_to) = 0 THEN 0
         WHEN term_start >= window_from AND term_expiration <= window_to AND transaction_code IN ('1', '8')
              AND months_covered > 0 AND datediff(term_start, term_expiration) = months_covered THEN trim_scale(premium)
         ELSE earned_share(transaction_code, premium, months_in_window(term_start, term_expiration, window_from, window_to), months_covered) END
  wording: >-
    The part of a premium that pays for the window: the premium, times its months in the window, divided by the
    months that it covers. Only premium transactions (codes 1 and 8) earn. A premium that covers no months is an
    error.
  examples:
    - description: Six months from March 2000, at 100 a month, earns 600 in 2000
      sql: earned_premium('1', 600, 6, '2000-03-15', '2000-09-15', '2000-01-01', '2001-01-01')
      want: "600"
    - description: A year from October 1999, at 100 a month, earns 900 in 2000
      sql: earned_premium('1', 1200, 12, '1999-10-15', '2000-10-15', '2000-01-01', '2001-01-01')
      want: "900"
    - description: A year from October 2000, at 100 a month, earns 300 in 2000
      sql: earned_premium('1', 1200, 12, '2000-10-15', '2001-10-15', '2000-01-01', '2001-01-01')
      want: "300"
    - description: The whole of 2000, at 100 a month, earns 1200 in 2000
      sql: earned_premium('1', 1200, 12, '2000-01-01', '2001-01-01', '2000-01-01', '2001-01-01')
      want: "1200"
    - description: A year from January 2000, cancelled in July with 600 returned, earns 600
      sql: >-
        earned_premium('1', 1200, 12, '2000-01-15', '2001-01-15', '2000-01-01', '2001-01-01')
        + earned_premium('1', -600, 6, '2000-07-15', '2001-01-15', '2000-01-01', '2001-01-01')
      want: "600"
    - description: Code 8 earns as code 1 does
      sql: earned_premium('8', 600, 6, '2000-03-15', '2000-09-15', '2000-01-01', '2001-01-01')
      want: "600"
    - description: A paid loss earns nothing
      sql: earned_premium('2', 600, 6, '2000-03-15', '2000-09-15', '2000-01-01', '2001-01-01')
      want: "0"

- id: exposure-months
  signature: exposure_months(transaction_code text, exposure numeric, months_earned numeric) returns numeric
  sql: CASE transaction_code IN ('1', '8') WHEN true THEN exposure * months_earned WHEN false THEN 0 END
  wording: >-
    The number of cars or houses, times their months in the window. Only premium transactions (codes 1 and 8) count.
  examples:
    - {description: Two cars for 3 months, sql: "exposure_months('1', 2, 3)", want: "6"}

- id: exposure-years
  signature: in_years(months numeric) returns numeric
  sql: trim_scale(round(months, 60) / 12)
  wording: >-
    Car years or house years are their months, divided by 12.
  examples:
    - {description: 6 months, sql: in_years(6), want: "0.5"}

- id: written-premium
  signature: >-
    written_premium(transaction_code text, premium numeric, booked date, window_from date, window_to date) returns
    numeric
  sql: |-
    CASE transaction_code IN ('1', '8') AND booked >= window_from AND booked < window_to
      WHEN true THEN premium WHEN false THEN 0 END
  wording: >-
    The whole of a premium (codes 1 and 8) that was booked in the window, whichever months it covers.
  examples:
    - description: 1200 booked in October 2000 is all written in 2000
      sql: written_premium('1', 1200, '2000-10-15', '2000-01-01', '2001-01-01')
      want: "1200"
    - description: 1200 booked on January 1, 2001 is not written in 2000
      sql: written_premium('1', 1200, '2001-01-01', '2000-01-01', '2001-01-01')
      want: "0"

- id: incurred-record
  signature: >-
    is_incurred(transaction_code text, accident date, booked date, window_from date, window_to date, valued date)
    returns boolean
  sql: |-
    accident >= window_from AND accident < window_to AND transaction_code IN ('2', '3')
      AND booked < (date_trunc('month', valued::timestamp) + interval '1 month')::date
  wording: >-
    A loss record belongs to a report if it is a payment (code 2) or a reserve (code 3), its accident is in the
    window, and it was booked in the valuation month or before.
  examples:
    - description: A payment in 2000 for an accident on January 1 belongs to 2000
      sql: is_incurred('2', '2000-01-01', '2000-03-15', '2000-01-01', '2001-01-01', '2000-12-31')
      want: "true"
    - description: A payment in 2000 for an accident in 1999 does not
      sql: is_incurred('2', '1999-12-01', '2000-03-15', '2000-01-01', '2001-01-01', '2000-12-31')
      want: "false"
    - description: An accident on January 1, 2001 is outside 2000, however late the valuation
      sql: is_incurred('2', '2001-01-01', '2001-03-15', '2000-01-01', '2001-01-01', '2001-12-31')
      want: "false"
    - description: An adjustment expense never belongs
      sql: is_incurred('6', '2000-01-01', '2000-03-15', '2000-01-01', '2001-01-01', '2000-12-31')
      want: "false"

- id: paid-loss
  signature: >-
    paid_loss(transaction_code text, loss numeric, accident date, booked date, window_from date, window_to date, valued
    date) returns numeric
  sql: |-
    CASE transaction_code = '2' AND is_incurred(transaction_code, accident, booked, window_from, window_to, valued)
      WHEN true THEN loss WHEN false THEN 0 END
  wording: >-
    Payments (code 2) for accidents in the window, booked in the valuation month or before.
  examples:
    - description: 500 paid in December 2000 counts at the end of 2000
      sql: paid_loss('2', 500, '2000-01-01', '2000-12-31', '2000-01-01', '2001-01-01', '2000-12-31')
      want: "500"
    - description: 500 paid in January 2001 does not count at the end of 2000
      sql: paid_loss('2', 500, '2000-01-01', '2001-01-01', '2000-01-01', '2001-01-01', '2000-12-31')
      want: "0"

- id: outstanding-loss
  signature: >-
    outstanding_loss(transaction_code text, loss numeric, accident date, booked date, window_from date, window_to date,
    valued date) returns numeric
  sql: |-
    CASE transaction_code = '3' AND booked >= date_trunc('month', valued::timestamp)::date
       AND is_incurred(transaction_code, accident, booked, window_from, window_to, valued)
      WHEN true THEN loss WHEN false THEN 0 END
  wording: >-
    Reserves (code 3) for accidents in the window, booked in the valuation month itself. An open reserve is reported
    anew each quarter, so earlier ones would count it twice.
  examples:
    - description: A December reserve of 500 is outstanding at the end of 2000
      sql: outstanding_loss('3', 500, '2000-01-01', '2000-12-01', '2000-01-01', '2001-01-01', '2000-12-31')
      want: "500"
    - description: A September reserve is not
      sql: outstanding_loss('3', 500, '2000-01-01', '2000-09-15', '2000-01-01', '2001-01-01', '2000-12-31')
      want: "0"

- id: incurred-loss
  signature: >-
    incurred_loss(transaction_code text, loss numeric, accident date, booked date, window_from date, window_to date,
    valued date) returns numeric
  sql: |-
    paid_loss(transaction_code, loss, accident, booked, window_from, window_to, valued)
      + outstanding_loss(transaction_code, loss, accident, booked, window_from, window_to, valued)
  wording: >-
    Paid loss plus outstanding loss. Adjustment expenses (codes 6 and 7) stay out.
  examples:
    - description: An accident on January 1, 2000, with 500 paid, incurs 500
      sql: incurred_loss('2', 500, '2000-01-01', '2000-03-15', '2000-01-01', '2001-01-01', '2000-12-31')
      want: "500"
    - description: 500 paid and 500 reserved in December incur 1000
      sql: >-
        incurred_loss('2', 500, '2000-01-01', '2000-03-15', '2000-01-01', '2001-01-01', '2000-12-31')
        + incurred_loss('3', 500, '2000-01-01', '2000-12-15', '2000-01-01', '2001-01-01', '2000-12-31')
      want: "1000"
    - description: Reserves of 1000 in March and 800 in June, closed by paying 700, incur 700
      sql: >-
        incurred_loss('3', 1000, '2000-01-01', '2000-03-15', '2000-01-01', '2001-01-01', '2000-12-31')
        + incurred_loss('3', 800, '2000-01-01', '2000-06-15', '2000-01-01', '2001-01-01', '2000-12-31')
        + incurred_loss('2', 700, '2000-01-01', '2000-08-15', '2000-01-01', '2001-01-01', '2000-12-31')
      want: "700"
    - description: Two claimants with December reserves of 300 and 200 incur 500
      sql: >-
        incurred_loss('3', 300, '2000-01-01', '2000-12-15', '2000-01-01', '2001-01-01', '2000-12-31')
        + incurred_loss('3', 200, '2000-01-01', '2000-12-15', '2000-01-01', '2001-01-01', '2000-12-31')
      want: "500"
    - description: Adjustment expenses incur nothing
      sql: >-
        incurred_loss('6', 90, '2000-01-01', '2000-12-15', '2000-01-01', '2001-01-01', '2000-12-31')
        + incurred_loss('7', 40, '2000-01-01', '2000-12-15', '2000-01-01', '2001-01-01', '2000-12-31')
      want: "0"

- id: incurred-count
  signature: >-
    incurred_count(transaction_code text, claim_count numeric, accident date, booked date, window_from date, window_to
    date, valued date) returns numeric
  sql: |-
    CASE is_incurred(transaction_code, accident, booked, window_from, window_to, valued)
      WHEN true THEN claim_count WHEN false THEN 0 END
  wording: >-
    The claim counts of payments and reserves (codes 2 and 3) for accidents in the window, booked in the valuation
    month or before. Counts have a sign, so a correction takes a claim away.
  examples:
    - description: A claim counted with its March reserve, and paid in August, is one claim
      sql: >-
        incurred_count('3', 1, '2000-01-01', '2000-03-15', '2000-01-01', '2001-01-01', '2000-12-31')
        + incurred_count('2', 0, '2000-01-01', '2000-08-15', '2000-01-01', '2001-01-01', '2000-12-31')
      want: "1"
    - description: A claim counted and then reversed is none
      sql: >-
        incurred_count('2', 1, '2000-01-01', '2000-03-15', '2000-01-01', '2001-01-01', '2000-12-31')
        + incurred_count('2', -1, '2000-01-01', '2000-04-15', '2000-01-01', '2001-01-01', '2000-12-31')
      want: "0"

- id: occurrences
  signature: >-
    occurrence(transaction_code text, occurrence_identifier text, accident date, booked date, window_from date,
    window_to date, valued date) returns text
  sql: |-
    CASE WHEN is_incurred(transaction_code, accident, booked, window_from, window_to, valued)
      THEN occurrence_identifier END
  wording: >-
    The number of different accidents among the records that the incurred count takes. The function gives a record's
    occurrence identifier if the record belongs, and a report counts the distinct ones within each company, since
    companies number their claims separately.
  examples:
    - description: Two companies that each have an occurrence 0000001 have two
      sql: >-
        (SELECT count(*) FROM (
        SELECT DISTINCT company, occurrence('2', id, '2000-01-01', '2000-03-15', '2000-01-01', '2001-01-01', '2000-12-31')
        FROM (VALUES ('A', '0000001'), ('A', '0000001'), ('B', '0000001')) AS claim (company, id)) AS occurrences)
      want: "2"
    - description: Two claimants in one accident, one in another and an expense for a third are two occurrences
      sql: >-
        (SELECT count(DISTINCT occurrence(code, id, '2000-01-01', '2000-03-15', '2000-01-01', '2001-01-01', '2000-12-31'))
        FROM (VALUES ('2', 'A'), ('3', 'A'), ('2', 'B'), ('6', 'C')) AS claim (code, id))
      want: "2"

- id: rounding
  signature: round_amount(amount numeric) returns numeric
  # A sum of up to 10^11 shares is within 10^-49 of the true one. A true sum of cents over terms of up to 99 months is
  # on a half cent or at least 10^-44 from it. So rounding to 48 places first gives what exact fractions give.
  sql: |-
    round(round(amount, 48), 2)
  wording: >-
    Amounts are added up first and rounded to two places last, with half a cent going away from zero. The result is
    what exact fractions give, even where shares such as thirds have no end as decimals.
  examples:
    - description: Half a cent goes up
      sql: round_amount(0.005)
      want: "0.01"
    - description: Minus half a cent goes down
      sql: round_amount(-0.005)
      want: "-0.01"
    - description: A third, a twelfth and a twelfth of a cent make half a cent, which goes up
      sql: >-
        round_amount(earned_premium('1', 0.01, 3, '2000-12-15', '2001-03-15', '2000-01-01', '2001-01-01')
        + 2 * earned_premium('1', 0.01, 12, '2000-12-15', '2001-12-15', '2000-01-01', '2001-01-01'))
      want: "0.01"

- id: loss-ratio
  signature: loss_ratio(incurred numeric, earned numeric) returns numeric
  # The inner roundings take off what shares that have no end as decimals leave behind.
  sql: round(round(round(incurred, 60) / nullif(round(earned, 48), 0), 30), 4)
  wording: >-
    Incurred loss divided by earned premium, both unrounded, to four places. There is none where nothing is earned.
  examples:
    - {description: 200 incurred on 300 earned, sql: "loss_ratio(200, 300)", want: "0.6667"}
    - {description: Nothing earned, sql: "loss_ratio(200, 0) IS NULL", want: "true"}

- id: transaction-name
  signature: transaction_name(transaction_code text) returns text
  sql: |-
    CASE WHEN transaction_code IN ('1', '8') THEN 'Premium'
         WHEN transaction_code = '2' THEN 'Paid loss'
         WHEN transaction_code = '3' THEN 'Outstanding loss'
         WHEN transaction_code IN ('6', '7') THEN 'Adjustment expense' END
  wording: >-
    Codes 1 and 8 are premium, 2 is paid loss, 3 is outstanding loss, and 6 and 7 are adjustment expense.
  examples:
    - {description: Code 3, sql: transaction_name('3'), want: Outstanding loss}

- id: state-name
  signature: state_name(state text) returns text
  sql: |-
    '{"AK": "Alaska", "AL": "Alabama", "AR": "Arkansas", "AZ": "Arizona", "CA": "California", "CO": "Colorado",
    "CT": "Connecticut", "DC": "District of Columbia", "DE": "Delaware", "FL": "Florida", "GA": "Georgia",
    "HI": "Hawaii", "IA": "Iowa", "ID": "Idaho", "IL": "Illinois", "IN": "Indiana", "KS": "Kansas",
    "KY": "Kentucky", "LA": "Louisiana", "MA": "Massachusetts", "MD": "Maryland", "ME": "Maine", "MI": "Michigan",
    "MN": "Minnesota", "MO": "Missouri", "MS": "Mississippi", "MT": "Montana", "NC": "North Carolina",
    "ND": "North Dakota", "NE": "Nebraska", "NH": "New Hampshire", "NJ": "New Jersey", "NM": "New Mexico",
    "NV": "Nevada", "NY": "New York", "OH": "Ohio", "OK": "Oklahoma", "OR": "Oregon", "PA": "Pennsylvania",
    "PR": "Puerto Rico", "RI": "Rhode Island", "SC": "South Carolina", "SD": "South Dakota", "TN": "Tennessee",
    "TX": "Texas", "UT": "Utah", "VA": "Virginia", "VT": "Vermont", "WA": "Washington", "WI": "Wisconsin",
    "WV": "West Virginia", "WY": "Wyoming"}'::jsonb ->> state
  wording: >-
    The name of a state, the District of Columbia or Puerto Rico, from its postal code in capitals.
  examples:
    - {description: ND, sql: state_name('ND'), want: North Dakota}
    - {description: A code in lower case has none, sql: state_name('nd') IS NULL, want: "true"}

- id: known-state
  signature: is_state(state text) returns boolean
  sql: CASE WHEN state IS NOT NULL THEN state_name(state) IS NOT NULL END
  wording: >-
    Whether a code is one that has a state's name.
  examples:
    - {description: PR is one, sql: is_state('PR'), want: "true"}
    - {description: XX is not, sql: is_state('XX'), want: "false"}

- id: zip-in-state
  signature: zip_fits_state(zip_code text, state text) returns boolean
  sql: |-
    CASE WHEN length(zip_code) <> 5 OR ltrim(zip_code, '0123456789') <> '' THEN false
    ELSE left(zip_code, 3)::integer <@ CASE state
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
  wording: >-
    Whether a ZIP code is five digits, of which the first three are among the state's. For an unknown state, only the
    five digits are checked.
  examples:
    - {description: 58501 is in North Dakota, sql: "zip_fits_state('58501', 'ND')", want: "true"}
    - {description: 58501 is not in Texas, sql: "zip_fits_state('58501', 'TX')", want: "false"}
    - {description: A ZIP that has lost its zero fits nowhere, sql: "zip_fits_state('7001', 'NJ')", want: "false"}

- id: reporting-window
  signature: window_problem(window_from date, window_to date, valued date) returns text
  sql: |-
    CASE WHEN extract(day FROM window_from) IS DISTINCT FROM 1 THEN 'from must be the first day of a month'
         WHEN extract(day FROM window_to) IS DISTINCT FROM 1 THEN 'to must be the first day of a month'
         WHEN window_to <= window_from THEN 'to must be later than from'
         WHEN (extract(day FROM valued + 1) = 1 AND extract(month FROM valued) IN (3, 6, 9, 12)) IS NOT TRUE
             THEN 'valued must be the last day of a quarter' END
  wording: >-
    A report of transactions runs from the first day of a month to the first day of a later one, and is valued on a
    quarter's last day. The function says what is wrong with other dates.
  examples:
    - {description: Calendar 2000 valued at its end, sql: "window_problem('2000-01-01', '2001-01-01', '2000-12-31') IS NULL", want: "true"}
    - description: A valuation in November
      sql: window_problem('2000-01-01', '2001-01-01', '2000-11-30')
      want: valued must be the last day of a quarter

- id: reporting-state
  signature: state_problem(state text) returns text
  sql: CASE WHEN NOT is_state(state) THEN 'state must be a postal code in capitals, such as ND, not ' || quote_literal(state) END
  wording: >-
    A report is for every state, or for one that is named by its postal code. The function says what is wrong with another.
  examples:
    - {description: No state, sql: state_problem(NULL) IS NULL, want: "true"}
    - {description: An unknown one, sql: state_problem('XX'), want: "state must be a postal code in capitals, such as ND, not 'XX'"}
