# The rules in plain words. sql/rules.sql defines the functions, and the tests run every example.

- id: months-between
  function: datediff
  signature: datediff(start_date date, end_date date) returns numeric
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
  function: months_in_window
  signature: months_in_window(term_start date, term_expiration date, window_from date, window_to date) returns numeric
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

- id: earned-premium
  function: earned_premium
  signature: earned_premium(transaction_code text, premium numeric, months_covered numeric, term_start date, term_expiration date, window_from date, window_to date) returns numeric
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

- id: car-years
  function: car_years
  signature: car_years(transaction_code text, exposure numeric, term_start date, term_expiration date, window_from date, window_to date) returns numeric
  wording: >-
    How much cover the window had, where one car for a year is 1: the number of cars, times the months in the
    window, divided by 12. Only premium transactions (codes 1 and 8) count.
  examples:
    - description: Six months from March 2000, for one car, gives 0.5 in 2000
      sql: car_years('1', 1, '2000-03-15', '2000-09-15', '2000-01-01', '2001-01-01')
      want: "0.5"
    - description: A year from October 1999, for one car, gives 0.75 in 2000
      sql: car_years('1', 1, '1999-10-15', '2000-10-15', '2000-01-01', '2001-01-01')
      want: "0.75"
    - description: A year from October 2000, for two cars, gives 0.5 in 2000
      sql: car_years('1', 2, '2000-10-15', '2001-10-15', '2000-01-01', '2001-01-01')
      want: "0.5"
    - description: The whole of 2000, for one car, gives 1 in 2000
      sql: car_years('1', 1, '2000-01-01', '2001-01-01', '2000-01-01', '2001-01-01')
      want: "1"
    - description: One car for a year from January 2000, cancelled in July, gives 0.5
      sql: >-
        car_years('1', 1, '2000-01-15', '2001-01-15', '2000-01-01', '2001-01-01')
        + car_years('1', -1, '2000-07-15', '2001-01-15', '2000-01-01', '2001-01-01')
      want: "0.5"

- id: written-premium
  function: written_premium
  signature: written_premium(transaction_code text, premium numeric, booked date, window_from date, window_to date) returns numeric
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
  function: is_incurred
  signature: is_incurred(transaction_code text, accident date, booked date, window_from date, window_to date, valued date) returns boolean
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
  function: paid_loss
  signature: paid_loss(transaction_code text, loss numeric, accident date, booked date, window_from date, window_to date, valued date) returns numeric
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
  function: outstanding_loss
  signature: outstanding_loss(transaction_code text, loss numeric, accident date, booked date, window_from date, window_to date, valued date) returns numeric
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
  function: incurred_loss
  signature: incurred_loss(transaction_code text, loss numeric, accident date, booked date, window_from date, window_to date, valued date) returns numeric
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
  function: incurred_count
  signature: incurred_count(transaction_code text, claim_count numeric, accident date, booked date, window_from date, window_to date, valued date) returns numeric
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
  function: occurrence
  signature: occurrence(transaction_code text, occurrence_identifier text, accident date, booked date, window_from date, window_to date, valued date) returns text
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
  function: round_amount
  signature: round_amount(amount numeric) returns numeric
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

- id: reporting-code
  function: reporting_code
  signature: reporting_code(coverage_code text, deductible_code text) returns integer
  wording: >-
    The line of the auto coverage report that a transaction belongs to. Coverages 1 and 9 are line 1; 2 to 5 are
    lines 2 to 5; and 6, X and Y are line 6. Collision (7) goes by deductible: full coverage is 7, $100 is 9, $250
    is 11, $500 is 13, $1000 is 15, and any other or none is 17. Comprehensive (8 and T) is the same plus 1.
    Anything else is 99, so that totals reconcile.
  examples:
    - description: Coverage 9 is bodily injury
      sql: reporting_code('9', NULL)
      want: "1"
    - description: Coverage X is uninsured or underinsured
      sql: reporting_code('X', NULL)
      want: "6"
    - description: Collision with a $500 deductible
      sql: reporting_code('7', '5')
      want: "13"
    - description: Comprehensive with no deductible given
      sql: reporting_code('T', NULL)
      want: "18"
    - description: An unknown coverage
      sql: reporting_code('Z', '5')
      want: "99"

- id: reporting-name
  function: reporting_name
  signature: reporting_name(reporting_code integer) returns text
  wording: >-
    The name of a line of the auto coverage report.
  examples:
    - description: Line 1
      sql: reporting_name(1)
      want: "Bodily Injury"
    - description: Line 13
      sql: reporting_name(13)
      want: "Collision $500 Deductible"
    - description: Line 99
      sql: reporting_name(99)
      want: "Other"
