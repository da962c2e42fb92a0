name: auto-statplan
description: Personal auto premium and loss transactions, from a statistical plan file

params:
  year: {type: integer, min: 1950, max: 2200, description: No transaction in the file was booked after this year}

encoding: utf-8 or ebcdic
layout:
  fields:
    - {name: line_of_insurance, start: 1, length: 2}
    - {name: booked, start: 3, length: 3}
    - {name: company_code, start: 6, length: 4}
    - {name: state, start: 10, length: 2}
    - {name: territory, start: 12, length: 3}
    - {name: transaction_code, start: 16, length: 1}
    - {name: amount, start: 17, length: 10}
    - {name: program_code, start: 27, length: 1}
    - {name: coverage_code, start: 28, length: 1}
    - {name: subline_code, start: 29, length: 1}
    - {name: operator_age_code, start: 30, length: 1}
    - {name: sex_marital_status_code, start: 31, length: 1}
    - {name: vehicle_use_code, start: 32, length: 1}
    - {name: liability_limit_code, start: 36, length: 1}
    - {name: deductible_code, start: 37, length: 1}
    - {name: model_year, start: 41, length: 2}
    - {name: zip_code, start: 81, length: 5}
    - {name: zip_as_written, start: 81, length: 5}
    - {name: vin, start: 151, length: 17}
  type_field: transaction_code
  types:
    - name: premium
      codes: ["1", "8"]
      fields:
        - {name: exposure, start: 44, length: 5}
        - {name: months_covered, start: 49, length: 2}
        - {name: policy_identifier, start: 66, length: 14}
        - {name: effective_date, start: 168, length: 8}
        - {name: expiration_date, start: 176, length: 8}
    - name: loss
      codes: ["2", "3", "6", "7"]
      fields:
        - {name: claim_count, start: 44, length: 5}
        - {name: cause_of_loss_code, start: 49, length: 1}
        - {name: accident, start: 56, length: 4}
        - {name: occurrence_identifier, start: 66, length: 12}
        - {name: claim_identifier, start: 78, length: 2}

# Subline 2 is commercial. A shifted line can have a 2 there by chance, so one
# whose other fields cannot be read is selected, to be rejected for them.
where: >-
  subline_code IS DISTINCT FROM '2' OR num_nulls(line_of_insurance, booked, state, amount, coverage_code) > 0
  OR zip_as_written !~ '^[0-9]{5}$'

fields:
  line_of_insurance: {required: true, in: ["56"]}
  booked: {required: true, pattern: '(0[1-9]|1[0-2])\d'}
  # The 15th, in the latest year that ends in the digit and is not after the parameter.
  accounting_date:
    sql: make_date(year - (year - right(booked, 1)::integer) % 10, left(booked, 2)::integer, 15)
  company_code: {required: true, pattern: '[0-9A-Za-z]{4}'}
  state:
    required: true
    translate: {
      "01": AL, "02": AZ, "03": AR, "04": CA, "05": CO, "06": CT, "07": DE, "08": DC, "09": FL, "10": GA,
      "11": ID, "12": IL, "13": IN, "14": IA, "15": KS, "16": KY, "17": LA, "18": ME, "19": MD, "20": MA,
      "21": MI, "22": MN, "23": MS, "24": MO, "25": MT, "26": NE, "27": NV, "28": NH, "29": NJ, "30": NM,
      "31": NY, "32": NC, "33": ND, "34": OH, "35": OK, "36": OR, "37": PA, "38": RI, "39": SC, "40": SD,
      "41": TN, "42": TX, "43": UT, "44": VT, "45": VA, "46": WA, "47": WV, "48": WI, "49": WY, "52": HI,
      "54": AK, "58": PR}
  amount: {required: true, type: "numeric(12,2)", implied_decimals: 2, overpunch: true}
  coverage_code: {required: true}
  subline_code: {in: ["1", "2"]}
  deductible_amount:
    from: deductible_code
    translate: {"0": 0, "2": 100, "4": 250, "5": 500, "6": 1000}
    unlisted: blank
  zip_code: {pattern: '\d{5}'}

rows:
  - table: personal_auto_policy
    type: premium
    fields:
      premium_amount: {field: amount}
      months_covered: {required: true, min: 0}
      monthly_premium_amount: {sql: "trim_scale(amount / nullif(months_covered, 0))"}
      accounting_term_expiration: {sql: "(accounting_date + make_interval(months => months_covered))::date"}
      exposure:
        sql: coalesce(exposure, CASE WHEN transaction_code = '8' OR coverage_code = '9' THEN 0 END)
        overpunch: true
      effective_date: {nulls: ["00000000"]}
      expiration_date: {nulls: ["00000000"]}
  - table: personal_auto_claim
    type: loss
    fields:
      loss_amount: {field: amount}
      claim_count: {overpunch: true}
      accident: {required: true, pattern: '(0[1-9]|1[0-2])\d\d'}
      booked_year: {sql: "date_part('year', accounting_date)::integer", type: integer}
      # The 1st, in the latest century that does not put it after the year of booking.
      accident_date:
        sql: make_date(booked_year - (booked_year - right(accident, 2)::integer) % 100, left(accident, 2)::integer, 1)

# A line that was booked after the year falls ten years early, and the gap holds its file.
period: {column: accounting_date, by: company_code, within: state, year: year}
# The figures of a transmittal. The amount is of all lines, whatever their transaction.
control:
  amount: amount
  totals:
    - {name: written_premium, sum: amount, where: &premiums {transaction_code: ["1", "8"]}}
    - {name: written_exposure, sum: exposure, where: {transaction_code: ["1"]}}
    - {name: premium_records, where: *premiums}
    - {name: paid_loss, sum: amount, where: &paid {transaction_code: ["2"]}}
    - {name: paid_claims, sum: claim_count, where: *paid}
    - {name: paid_records, where: *paid}
    - {name: outstanding_loss, sum: amount, where: &outstanding {transaction_code: ["3"]}}
    - {name: outstanding_claims, sum: claim_count, where: *outstanding}
    - {name: outstanding_records, where: *outstanding}
    - {name: adjustment_expense, sum: amount, where: {transaction_code: ["6", "7"]}}
