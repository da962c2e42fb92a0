# An example to copy: change the columns' names and the codes to your claims system's.
name: market-claim-activity
description: Payments, reserves, closings and reopenings, from a claims system's extract of all of them
table: claim_event
key: [company_code, claim_identifier, sequence]

date_order: mdy
fields:
  company_code:     {from: Company}
  claim_identifier: {from: Claim No}
  sequence:         {from: Seq}
  event_date:       {from: Posted}
  activity:         {from: Activity, required: true}
  kind:             {field: activity, translate: {PAY: payment, REC: payment, RES: reserve, CLS: close, REO: reopen}}
  # This system shows a recovery as a positive amount. A reserve must be the new one, and not the change.
  amount:           {sql: "CASE activity WHEN 'REC' THEN -amount ELSE amount END"}
