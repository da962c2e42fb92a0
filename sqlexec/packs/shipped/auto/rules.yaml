- id: car-years
  signature: >-
    car_years(transaction_code text, exposure numeric, term_start date, term_expiration date, window_from date,
    window_to date) returns numeric
  sql: |-
    in_years(exposure_months(transaction_code, exposure, months_in_window(term_start, term_expiration, window_from, window_to)))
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

- id: reporting-code
  signature: reporting_code(coverage_code text, deductible_code text) returns integer
  sql: |-
    CASE
      WHEN coverage_code IN ('1', '9') THEN 1
      WHEN coverage_code = '2' THEN 2
      WHEN coverage_code = '3' THEN 3
      WHEN coverage_code = '4' THEN 4
      WHEN coverage_code = '5' THEN 5
      WHEN coverage_code IN ('6', 'X', 'Y') THEN 6
      WHEN coverage_code IN ('7', '8', 'T') THEN
          CASE deductible_code WHEN '0' THEN 7 WHEN '2' THEN 9 WHEN '4' THEN 11 WHEN '5' THEN 13 WHEN '6' THEN 15 ELSE 17 END
          + CASE coverage_code WHEN '7' THEN 0 ELSE 1 END
      ELSE 99 END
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
  signature: reporting_name(reporting_code integer) returns text
  sql: |-
    CASE reporting_code
      WHEN 1 THEN 'Bodily Injury'               WHEN 2 THEN 'Property Damage'
      WHEN 3 THEN 'Single BI/PD Limit'          WHEN 4 THEN 'PIP'
      WHEN 5 THEN 'Medical Payments'            WHEN 6 THEN 'Uninsured/Underinsured'
      WHEN 7 THEN 'Collision Full Coverage'     WHEN 8 THEN 'Comprehensive Full Coverage'
      WHEN 9 THEN 'Collision $100 Deductible'   WHEN 10 THEN 'Comprehensive $100 Deductible'
      WHEN 11 THEN 'Collision $250 Deductible'  WHEN 12 THEN 'Comprehensive $250 Deductible'
      WHEN 13 THEN 'Collision $500 Deductible'  WHEN 14 THEN 'Comprehensive $500 Deductible'
      WHEN 15 THEN 'Collision $1000 Deductible' WHEN 16 THEN 'Comprehensive $1000 Deductible'
      WHEN 17 THEN 'Collision Other Deductible' WHEN 18 THEN 'Comprehensive Other Deductible'
      WHEN 99 THEN 'Other' END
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

- id: coverage-name
  signature: coverage_name(coverage_code text) returns text
  sql: |-
    CASE WHEN coverage_code = '7' THEN 'Collision'
         WHEN coverage_code IN ('8', 'T') THEN 'Comprehensive'
         ELSE reporting_name(nullif(reporting_code(coverage_code, NULL), 99)) END
  wording: >-
    The name of a coverage, whatever its deductible. An unknown code has none.
  examples:
    - {description: Coverage T, sql: coverage_name('T'), want: Comprehensive}
    - {description: Coverage 9, sql: coverage_name('9'), want: Bodily Injury}
