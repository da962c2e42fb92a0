# Writes a homeowners statistical plan file and its transmittal, from ../patterns/homeowners-statplan.yaml.
# The feed homeowners-statplan loads that file as the same rows.
file:
  name: homeowners-statplan.txt
  format: fixed
  length: 150
  fields:
    - {value: "32", start: 1, length: 2}
    - {column: accounting_date, start: 3, length: 4, required: true, date_format: MMYY, century_start: 1970}
    - {column: company_code, start: 7, length: 4, required: true}
    - column: state
      start: 11
      length: 2
      required: true
      translate: {
        AL: "01", AZ: "02", AR: "03", CA: "04", CO: "05", CT: "06", DE: "07", DC: "08", FL: "09", GA: "10",
        ID: "11", IL: "12", IN: "13", IA: "14", KS: "15", KY: "16", LA: "17", ME: "18", MD: "19", MA: "20",
        MI: "21", MN: "22", MS: "23", MO: "24", MT: "25", NE: "26", NV: "27", NH: "28", NJ: "29", NM: "30",
        NY: "31", NC: "32", ND: "33", OH: "34", OK: "35", OR: "36", PA: "37", RI: "38", SC: "39", SD: "40",
        TN: "41", TX: "42", UT: "43", VT: "44", VA: "45", WA: "46", WV: "47", WI: "48", WY: "49", HI: "52",
        AK: "54", PR: "58"}
    - {column: county_code, start: 13, length: 3}
    - {column: area_code, start: 16, length: 1}
    - {column: territory, start: 17, length: 3}
    - {column: transaction_code, start: 20, length: 1, required: true}
    - {column: amount, start: 21, length: 10, required: true, implied_decimals: 2, overpunch: true}
    - {column: annual_statement_line, start: 36, length: 3, required: true}
    - {column: program_code, start: 39, length: 1}
    - {column: policy_form, start: 40, length: 2, required: true}
    - {column: loss_settlement_code, start: 44, length: 1}
    - {column: insured_thousands, start: 46, length: 5, overpunch: true}
    - {column: deductible_type_code, start: 51, length: 1}
    - {column: deductible_code, start: 52, length: 2}
    - {column: wind_hail_deductible_code, start: 54, length: 1}
    - {column: class_code, start: 55, length: 5}
    - {column: construction_code, start: 60, length: 2}
    - {column: fire_protection_code, start: 62, length: 2}
    - {column: year_built, start: 66, length: 2}
    - {column: liability_thousands, start: 68, length: 5, overpunch: true}
    - {column: medical_payments_code, start: 73, length: 3}
    - {column: fuel_property_code, start: 76, length: 1}
    - {column: fuel_liability_code, start: 77, length: 1}
    - {column: occupancy_code, start: 78, length: 1}
    - {column: home_business_code, start: 79, length: 1}
    - {column: families_code, start: 80, length: 1}
    - {column: ordinance_or_law_code, start: 84, length: 1}
    - {column: theft_deductible_code, start: 85, length: 1}
    - {column: contents_thousands, start: 86, length: 4, overpunch: true}
    - {column: nc_enhancement_code, start: 90, length: 1}
    - {column: mold_code, start: 91, length: 1}
    - {column: pool_code, start: 92, length: 1}
    - {column: zip_code, start: 102, length: 5}
    - {column: zip_suffix, start: 107, length: 4}
    - {column: building_code_grade, start: 111, length: 1}
    - {column: state_exception_1, start: 112, length: 1}
    - {column: state_exception_2, start: 113, length: 1}
    - {column: state_exception_3, start: 114, length: 1}
    - {column: state_exception_4, start: 126, length: 1}
    - {column: company_use, start: 141, length: 10}
  records:
    - set: premiums
      fields:
        - {column: exposure, start: 31, length: 5, decimals: 0, overpunch: true}
        - {column: months_covered, start: 93, length: 2, required: true}
        - {column: small_premium_code, start: 124, length: 1}
        - {column: policy_number, start: 127, length: 14}
    - set: losses
      fields:
        - {column: claim_count, start: 31, length: 5, required: true, overpunch: true}
        - {column: cause_of_loss_code, start: 93, length: 2, required: true}
        - {column: accident_date, start: 96, length: 6, required: true, date_format: MMDDYY, century_start: 1970}
        - {column: limited_coding_code, start: 125, length: 1}
        - {column: claim_number, start: 127, length: 12}
        - {column: claim_identifier, start: 139, length: 2}

transmittal:
  - {name: written premium, set: premiums, sum: amount}
  # The exposure of a limited-coding line, transaction 8, means nothing.
  - {name: written exposure, set: premiums, sum: exposure, where: {transaction_code: ["1"]}}
  - {name: premium records, set: premiums}
  - {name: paid loss, set: losses, sum: amount, where: &paid {transaction_code: ["2"]}}
  - {name: paid claims, set: losses, sum: claim_count, where: *paid}
  - {name: paid records, set: losses, where: *paid}
  - {name: outstanding loss, set: losses, sum: amount, where: &outstanding {transaction_code: ["3"]}}
  - {name: outstanding claims, set: losses, sum: claim_count, where: *outstanding}
  - {name: outstanding records, set: losses, where: *outstanding}
  # These two also take in adjustment expenses, transactions 6 and 7.
  - {name: total money, sum: amount}
  - {name: total records}
