- id: form-category
  signature: form_category(policy_form text) returns text
  sql: |-
    CASE WHEN policy_form IN ('01', '02', '03', '05', '08') THEN 'Owners'
         WHEN policy_form IN ('04', '84', '06', '86') THEN 'Renters and condominiums'
         WHEN policy_form IN ('40', '41', '42', '43', '44', '45', '46', '47', '53', '54') THEN 'Liability endorsements'
         WHEN policy_form IN ('60', '61', '62', '63', '64', '75') THEN 'Property endorsements'
         WHEN policy_form IN ('80', '81') THEN 'Property and liability endorsements'
         WHEN policy_form IN ('19', '51', '52', '72', '73', '74') THEN 'Home business'
         WHEN policy_form IN ('96', '99') THEN 'Other' END
  wording: >-
    The reporting category of a form: owners, renters and condominiums, one of three kinds of endorsement, home
    business, or other. An unknown form has none.
  examples:
    - {description: Form 3, sql: form_category('03'), want: Owners}
    - {description: Earthquake, sql: form_category('61'), want: Property endorsements}

- id: form-name
  signature: form_name(policy_form text) returns text
  sql: |-
    '{"01": "Form 1", "02": "Form 2", "03": "Form 3", "05": "Form 5", "08": "Form 8",
      "04": "Form 4, broad perils", "84": "Form 4, special perils", "06": "Form 6, broad perils", "86": "Form 6, special perils",
      "41": "Care for others", "42": "Business activities", "43": "Office or school use", "44": "Personal injury",
      "45": "Watercraft", "46": "Snowmobile", "47": "Lead", "53": "Golf cart liability", "54": "Fuel oil", "40": "Other liability",
      "61": "Earthquake", "62": "Sewer back-up", "63": "Golf cart property", "64": "Identity fraud",
      "75": "Equipment breakdown", "60": "Other property", "80": "Assisted living", "81": "Student away",
      "19": "Home business, basic", "51": "Hired auto", "52": "Cosmetologists", "72": "Spoilage",
      "73": "Private structures", "74": "Property away", "96": "Miscellaneous", "99": "Minimum premium"}'::jsonb ->> policy_form
  wording: >-
    The name under which a form is reported. An unknown form has none.
  examples:
    - {description: Code 03, sql: form_name('03'), want: Form 3}
    - {description: Code 45, sql: form_name('45'), want: Watercraft}

- id: dwelling-form
  signature: is_dwelling_form(policy_form text) returns boolean
  sql: form_category(policy_form) IN ('Owners', 'Renters and condominiums') IS TRUE
  wording: >-
    The owners', renters' and condominium forms insure a dwelling. The others are added to one.
  examples:
    - {description: Form 4 is one, sql: is_dwelling_form('84'), want: "true"}
    - {description: A watercraft endorsement is not, sql: is_dwelling_form('45'), want: "false"}

- id: houses
  signature: houses(transaction_code text, policy_form text, exposure numeric) returns numeric
  sql: CASE transaction_code = '1' AND is_dwelling_form(policy_form) WHEN true THEN exposure WHEN false THEN 0 END
  wording: >-
    Only the exposure of transaction 1 on a dwelling form is of houses. An endorsement's is of boats, snowmobiles and
    the like, and that of transaction 8 means nothing.
  examples:
    - {description: A cancellation of Form 3 takes a house away, sql: "houses('1', '03', -1)", want: "-1"}

- id: house-years
  signature: >-
    house_years(transaction_code text, policy_form text, exposure numeric, term_start date, term_expiration date,
    window_from date, window_to date) returns numeric
  sql: |-
    in_years(exposure_months(transaction_code, houses(transaction_code, policy_form, exposure),
                             months_in_window(term_start, term_expiration, window_from, window_to)))
  wording: >-
    How much cover the window had, where one house for a year is 1: the number of houses, times the months in the
    window, divided by 12.
  examples:
    - description: A year of Form 3 from October 2000 gives 0.25 in 2000
      sql: house_years('1', '03', 1, '2000-10-15', '2001-10-15', '2000-01-01', '2001-01-01')
      want: "0.25"
    - description: Two boats give none
      sql: house_years('1', '45', 2, '2000-10-15', '2001-10-15', '2000-01-01', '2001-01-01')
      want: "0"
    - description: Transaction 8 gives none, whatever its exposure
      sql: house_years('8', '03', 1, '2000-10-15', '2001-10-15', '2000-01-01', '2001-01-01')
      want: "0"

- id: cause-group
  signature: cause_group(cause_of_loss_code text) returns text
  sql: |-
    CASE WHEN cause_of_loss_code IN ('07', '33') THEN 'fire'
         WHEN cause_of_loss_code = '12' THEN 'lightning'
         WHEN cause_of_loss_code = '24' THEN 'wind'
         WHEN cause_of_loss_code = '11' THEN 'hail'
         WHEN cause_of_loss_code IN ('23', '76') THEN 'water'
         WHEN cause_of_loss_code IN ('09', '41', '77') THEN 'freezing and ice'
         WHEN cause_of_loss_code IN ('18', '19', '20') THEN 'theft'
         WHEN cause_of_loss_code = '21' THEN 'vandalism'
         WHEN cause_of_loss_code = '05' THEN 'earthquake'
         WHEN cause_of_loss_code = '08' THEN 'flood'
         WHEN cause_of_loss_code = ANY ('{26,27,28,29,30,53,54,55,56,57,58}') THEN 'liability'
         WHEN cause_of_loss_code = ANY ('{01,02,03,04,06,10,16,17,22,25,32,34,37,38,39,40,44,45}') THEN 'other property' END
  wording: >-
    The peril that a cause of loss belongs to. An unknown code has none.
  examples:
    - {description: Cause 33, sql: cause_group('33'), want: fire}
    - {description: Cause 55, sql: cause_group('55'), want: liability}
