name: homeowners-statplan
description: Homeowners premium and loss transactions, from a statistical plan file

encoding: utf-8 or ebcdic
layout:
  fields:
    - {name: line_of_insurance, start: 1, length: 2}
    - {name: booked, start: 3, length: 4}
    - {name: company_code, start: 7, length: 4}
    - {name: state, start: 11, length: 2}
    - {name: county_code, start: 13, length: 3}
    - {name: area_code, start: 16, length: 1}
    - {name: territory, start: 17, length: 3}
    - {name: transaction_code, start: 20, length: 1}
    - {name: amount, start: 21, length: 10}
    - {name: annual_statement_line, start: 36, length: 3}
    - {name: program_code, start: 39, length: 1}
    - {name: policy_form, start: 40, length: 2}
    - {name: loss_settlement_code, start: 44, length: 1}
    - {name: insured_thousands, start: 46, length: 5}
    - {name: deductible_type_code, start: 51, length: 1}
    - {name: deductible_code, start: 52, length: 2}
    - {name: wind_hail_deductible_code, start: 54, length: 1}
    - {name: class_code, start: 55, length: 5}
    - {name: construction_code, start: 60, length: 2}
    - {name: fire_protection_code, start: 62, length: 2}
    - {name: year_built, start: 66, length: 2}
    - {name: liability_thousands, start: 68, length: 5}
    - {name: medical_payments_code, start: 73, length: 3}
    - {name: fuel_property_code, start: 76, length: 1}
    - {name: fuel_liability_code, start: 77, length: 1}
    - {name: occupancy_code, start: 78, length: 1}
    - {name: home_business_code, start: 79, length: 1}
    - {name: families_code, start: 80, length: 1}
    - {name: ordinance_or_law_code, start: 84, length: 1}
    - {name: theft_deductible_code, start: 85, length: 1}
    - {name: contents_thousands, start: 86, length: 4}
    - {name: nc_enhancement_code, start: 90, length: 1}
    - {name: mold_code, start: 91, length: 1}
    - {name: pool_code, start: 92, length: 1}
    - {name: zip_code, start: 102, length: 5}
    - {name: zip_suffix, start: 107, length: 4}
    - {name: building_code_grade, start: 111, length: 1}
    - {name: state_exception_1, start: 112, length: 1}
    - {name: state_exception_2, start: 113, length: 1}
    - {name: state_exception_3, start: 114, length: 1}
    - {name: state_exception_4, start: 126, length: 1}
    - {name: company_use, start: 141, length: 10}
  type_field: transaction_code
  types:
    - name: premium
      codes: ["1"]
      fields:
        - {name: exposure, start: 31, length: 5}
        - {name: months_covered, start: 93, length: 2}
        - {name: small_premium_code, start: 124, length: 1}
        - {name: policy_number, start: 127, length: 14}
    # The exposure of a limited-coding line means nothing, whatever it holds, so it is not read.
    - name: limited
      codes: ["8"]
      fields:
        - {name: months_covered, start: 93, length: 2}
        - {name: small_premium_code, start: 124, length: 1}
        - {name: policy_number, start: 127, length: 14}
    - name: loss
      codes: ["2", "3", "6", "7"]
      fields:
        - {name: claim_count, start: 31, length: 5}
        - {name: cause_of_loss_code, start: 93, length: 2}
        - {name: accident_date, start: 96, length: 6}
        - {name: limited_coding_code, start: 125, length: 1}
        - {name: claim_number, start: 127, length: 12}
        - {name: claim_identifier, start: 139, length: 2}

fields:
  line_of_insurance: {required: true, in: ["32"]}
  booked: {required: true, type: date, date_format: MMYY, century_start: 1970}
  accounting_date: {sql: booked + 14}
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
  annual_statement_line: {required: true, pattern: '\d{3}'}
  policy_form: {required: true, pattern: '\w\w'}
  reporting_form: {sql: form_name(policy_form)}
  reporting_category: {sql: form_category(policy_form)}
  insured_thousands: {type: integer, overpunch: true}
  primary_property_amount: {sql: insured_thousands * 1000}
  liability_thousands: {type: integer, overpunch: true}
  liability_limit: {sql: liability_thousands * 1000}
  contents_thousands: {type: integer, overpunch: true}
  contents_amount: {sql: contents_thousands * 1000}
  zip_code: {pattern: '\d{5}'}

rows:
  - table: ho_policy
    type: premium
    fields:
      premium_amount: &premium {field: amount}
      months_covered: &months {required: true, min: 0}
      monthly_premium_amount: &monthly {sql: "trim_scale(amount / nullif(months_covered, 0))"}
      accounting_term_expiration: &expiration {sql: "(accounting_date + make_interval(months => months_covered))::date"}
      exposure: {overpunch: true}
  - table: ho_policy
    type: limited
    fields:
      premium_amount: *premium
      months_covered: *months
      monthly_premium_amount: *monthly
      accounting_term_expiration: *expiration
      exposure: {value: 0}
  - table: ho_claim
    type: loss
    fields:
      loss_amount: {field: amount}
      claim_count: {required: true, overpunch: true}
      cause_of_loss_code: {required: true}
      accident_date: {required: true, date_format: MMDDYY, century_start: 1970}

period: {column: accounting_date, by: company_code, within: state}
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
