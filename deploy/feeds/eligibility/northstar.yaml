name: northstar
description: Northstar's monthly CSV, with names in one column
extends: eligibility

date_order: mdy
fields:
  member_no: {from: Member ID}
  birth_date: {from: DOB}
  tax_id: {from: SSN}
  valid_from: {from: Effective}
  last_name: {from: Name, part: last}
  first_name: {from: Name, part: first}
  plan_code: {from: Plan}
  status: {translate: {A: active, T: ended}}
