name: eligibility
description: What every administrator's eligibility file must come to
template: true

table: member
key: member_no
history: {table: member_history, date: valid_from, source: administrator}

fields:
  member_no: {required: true, clean: upper, pattern: 'M\d{4}'}
  birth_date: {min: 1900-01-01}
  tax_id: {clean: digits, pattern: '\d{9}'}
  valid_from: {required: true}
  last_name: {clean: upper}
  first_name: {clean: upper}
  plan_code: {in: [HMO, PPO]}
  status: {in: [active, ended]}

rules:
  - {name: born first, check: birth_date <= valid_from, message: has cover that starts before the birth}
