# Time is counted in days, and a window is [window_from, window_to).

- id: coverage-end
  signature: coverage_end(expiration_date date, end_date date) returns date
  sql: coalesce(end_date, expiration_date)
  wording: >-
    The first day that a term no longer covers: its end date if it was cancelled, and otherwise its expiration date.
  examples:
    - {description: A term that ran its course, sql: "coverage_end('2025-01-01', NULL)", want: "2025-01-01"}
    - {description: One that was cancelled, sql: "coverage_end('2025-01-01', '2024-07-01')", want: "2024-07-01"}

- id: in-force
  signature: is_in_force(effective_date date, expiration_date date, end_date date, on_day date) returns boolean
  sql: effective_date <= on_day AND on_day < coverage_end(expiration_date, end_date)
  wording: >-
    A term is in force on each day that it covers: from its effective date, up to but not including its end.
  examples:
    - description: A term that expires on January 1 is in force on December 31
      sql: is_in_force('2024-01-01', '2025-01-01', NULL, '2024-12-31')
      want: "true"
    - description: One that is cancelled on December 31 is not
      sql: is_in_force('2024-01-01', '2025-01-01', '2024-12-31', '2024-12-31')
      want: "false"

- id: days-covered
  signature: days_covered(effective_date date, expiration_date date, end_date date, window_from date, window_to date) returns integer
  # greatest and least skip nulls, which would turn a missing date into the edge of the window.
  sql: |-
    CASE WHEN effective_date IS NOT NULL AND coverage_end(expiration_date, end_date) IS NOT NULL AND window_from <= window_to
         THEN greatest(0, least(coverage_end(expiration_date, end_date), window_to) - greatest(effective_date, window_from)) END
  wording: >-
    How many days of the window a term covers.
  examples:
    - description: A year from December 1, 2023 covers 335 days of 2024
      sql: days_covered('2023-12-01', '2024-12-01', NULL, '2024-01-01', '2025-01-01')
      want: "335"
    - description: Cancelled on January 11, it covers 10
      sql: days_covered('2023-12-01', '2024-12-01', '2024-01-11', '2024-01-01', '2025-01-01')
      want: "10"

- id: term-years
  signature: years_covered(days numeric, window_from date, window_to date) returns numeric
  sql: trim_scale(round(days, 60) / (window_to - window_from))
  wording: >-
    The house years or car years of a calendar year: the days covered in it, divided by the days that it has.
  examples:
    - {description: 183 days of 2024 are half a year, sql: "years_covered(183, '2024-01-01', '2025-01-01')", want: "0.5"}
    - {description: 365 days of 2023 are one, sql: "years_covered(365, '2023-01-01', '2024-01-01')", want: "1"}

- id: term-written-premium
  signature: term_written_premium(premium numeric, effective_date date, window_from date, window_to date) returns numeric
  sql: CASE effective_date >= window_from AND effective_date < window_to WHEN true THEN premium WHEN false THEN 0 END
  wording: >-
    The whole premium of a term that takes effect in the window, net of what was returned.
  examples:
    - description: A term from December 31, 2024 is all written in 2024
      sql: term_written_premium(1200, '2024-12-31', '2024-01-01', '2025-01-01')
      want: "1200"
    - description: One from December 31, 2023 is not
      sql: term_written_premium(1200, '2023-12-31', '2024-01-01', '2025-01-01')
      want: "0"

- id: daily-earned-premium
  signature: >-
    daily_earned_premium(premium numeric, effective_date date, expiration_date date, end_date date, window_from date,
    window_to date) returns numeric
  sql: |-
    CASE WHEN coverage_end(expiration_date, end_date) = effective_date
             THEN term_written_premium(premium, effective_date, window_from, window_to)
         WHEN days_covered(effective_date, expiration_date, end_date, window_from, window_to) = 0 THEN 0
         ELSE trim_scale(round(premium * days_covered(effective_date, expiration_date, end_date, window_from, window_to), 60)
                         / (coverage_end(expiration_date, end_date) - effective_date)) END
  wording: >-
    A term's premium, times the days that it covers in the window, divided by all the days that it covers. A term that
    covers no day earns its premium on its effective date.
  examples:
    - description: 366 for a year from December 1, 2023 earns 335 in 2024
      sql: daily_earned_premium(366, '2023-12-01', '2024-12-01', NULL, '2024-01-01', '2025-01-01')
      want: "335"
    - description: Cancelled on January 11 with 41 kept, it earns 10
      sql: daily_earned_premium(41, '2023-12-01', '2024-12-01', '2024-01-11', '2024-01-01', '2025-01-01')
      want: "10"
    - description: A fee of 25 on a term that was cancelled on its first day is earned on that day
      sql: daily_earned_premium(25, '2024-03-01', '2025-03-01', '2024-03-01', '2024-01-01', '2025-01-01')
      want: "25"

- id: term-ending
  signature: ending_in_window(end_reason text, expiration_date date, end_date date, window_from date, window_to date) returns text
  sql: |-
    CASE WHEN coverage_end(expiration_date, end_date) >= window_from AND coverage_end(expiration_date, end_date) < window_to
         THEN end_reason END
  wording: >-
    Why a term ended, if it did so in the window. A cancellation goes by its end date, and a non-renewal by the
    expiration date.
  examples:
    - description: A term of 2023 that expires on January 1, 2024 and is not renewed counts in 2024
      sql: ending_in_window('nonrenewal', '2024-01-01', NULL, '2024-01-01', '2025-01-01')
      want: nonrenewal
    - description: One that was cancelled in 2023 does not
      sql: ending_in_window('nonpayment', '2024-01-01', '2023-11-01', '2024-01-01', '2025-01-01') IS NULL
      want: "true"

- id: claim-exists
  signature: claim_exists(reported_date date, as_of date) returns boolean
  sql: reported_date <= as_of
  wording: >-
    As of a day, a claim exists if it was reported by then, whenever its loss was.
  examples:
    - {description: A claim exists on the day that it is reported, sql: "claim_exists('2024-08-31', '2024-08-31')", want: "true"}
    - {description: It does not on the day before, sql: "claim_exists('2024-08-31', '2024-08-30')", want: "false"}

- id: claim-paid
  signature: event_payment(kind text, amount numeric, event_date date, as_of date) returns numeric
  sql: CASE kind = 'payment' AND event_date <= as_of WHEN true THEN amount WHEN false THEN 0 END
  wording: >-
    What is paid on a claim as of a day is the sum of its payments up to that day. A recovery is a negative payment.
  examples:
    - description: 500 paid and 200 recovered leave 300
      sql: event_payment('payment', 500, '2024-07-01', '2024-08-31') + event_payment('payment', -200, '2024-08-31', '2024-08-31')
      want: "300"
    - description: A later payment does not count
      sql: event_payment('payment', 500, '2024-09-01', '2024-08-31')
      want: "0"

- id: reserve-after
  signature: reserve_after(kind text, amount numeric) returns numeric
  sql: CASE kind WHEN 'reserve' THEN amount WHEN 'close' THEN 0 END
  wording: >-
    A reserve event sets a claim's reserve to its amount, and a close sets it to nothing. Other events leave it as it is.
  examples:
    - {description: A close, sql: "reserve_after('close', NULL)", want: "0"}
    - {description: A payment, sql: "reserve_after('payment', 500) IS NULL", want: "true"}

- id: reserve-event
  signature: reserve_setting(kind text, amount numeric, event_date date, sequence numeric, as_of date) returns numeric[]
  sql: |-
    CASE WHEN event_date <= as_of AND reserve_after(kind, amount) IS NOT NULL
         THEN ARRAY[event_date - date '2000-01-01', sequence, reserve_after(kind, amount)] END
  wording: >-
    A claim's events are ordered by date, and then by sequence. The function gives those with the reserve that an
    event sets, so that the greatest of a claim's settings is its last up to the day.
  examples:
    - description: A payment leaves the reserve as it is
      sql: reserve_setting('payment', 500, '2024-07-01', 2, '2024-08-31') IS NULL
      want: "true"

- id: claim-reserve
  signature: reserve_of(last_setting numeric[]) returns numeric
  sql: coalesce(last_setting[3], 0)
  wording: >-
    A claim's reserve is what its last reserve or close set it to, and nothing before the first. Incurred is paid plus
    the reserve.
  examples:
    - description: Reserves of 1000 and then 800 leave 800
      sql: >-
        reserve_of(greatest(reserve_setting('reserve', 1000, '2024-07-01', 1, '2024-08-31'),
        reserve_setting('reserve', 800, '2024-07-01', 2, '2024-08-31')))
      want: "800"
    - description: A close ends the reserve
      sql: >-
        reserve_of(greatest(reserve_setting('reserve', 1000, '2024-07-01', 1, '2024-08-31'),
        reserve_setting('close', NULL, '2024-08-01', 2, '2024-08-31')))
      want: "0"

- id: status-event
  signature: status_setting(kind text, event_date date, sequence numeric, as_of date) returns numeric[]
  sql: |-
    CASE WHEN event_date <= as_of AND kind IN ('close', 'reopen')
         THEN ARRAY[event_date - date '2000-01-01', sequence, (kind = 'close')::integer] END
  wording: >-
    A close or a reopen sets a claim's status. The greatest of a claim's settings is its last up to the day.
  examples:
    - description: A close after the day sets nothing
      sql: status_setting('close', '2024-09-01', 2, '2024-08-31') IS NULL
      want: "true"

- id: claim-status
  signature: claim_status(last_setting numeric[], paid numeric) returns text
  sql: |-
    CASE WHEN coalesce(last_setting[3], 0) = 0 THEN 'open'
         WHEN paid > 0 THEN 'closed with payment'
         ELSE 'closed without payment' END
  wording: >-
    A claim is closed if its last close or reopen is a close. It is closed with payment if what is paid is above 0.
  examples:
    - description: Closed with 500 paid
      sql: claim_status(status_setting('close', '2024-08-01', 3, '2024-08-31'), 500)
      want: closed with payment
    - description: Closed with all of its payments recovered
      sql: claim_status(status_setting('close', '2024-08-01', 3, '2024-08-31'), 0)
      want: closed without payment
    - description: Closed and reopened on one day
      sql: >-
        claim_status(greatest(status_setting('close', '2024-08-01', 3, '2024-08-31'),
        status_setting('reopen', '2024-08-01', 4, '2024-08-31')), 500)
      want: open
