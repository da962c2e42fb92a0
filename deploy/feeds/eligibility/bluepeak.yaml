name: bluepeak
description: Bluepeak's fixed-width file, which ends in a count of its members
extends: eligibility

layout:
  fields: [{name: kind, start: 1, length: 1}]
  type_field: kind
  types:
    - name: member
      codes: [D]
      fields:
        - {name: member_no, start: 2, length: 5}
        - {name: last_name, start: 7, length: 12}
        - {name: first_name, start: 19, length: 10}
        - {name: birth_date, start: 29, length: 8}
        - {name: valid_from, start: 37, length: 8}
        - {name: plan_code, start: 45, length: 1}
        - {name: status, start: 46, length: 1}
    - {name: trailer, codes: [T], skip: true, fields: [{name: members, start: 2, length: 6}]}
ignore: kind
control: {trailer: {type: trailer, count: members}}

fields:
  tax_id: null
  plan_code: {translate: {"1": HMO, "2": PPO}}
  status: {translate: {"Y": active, "N": ended}}
