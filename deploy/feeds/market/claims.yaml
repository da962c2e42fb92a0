# An example to copy: change the columns' names and the codes to your claims system's.
name: market-claims
description: Claims, from a claims system's extract of all of them
table: claim
key: [company_code, claim_identifier]

date_order: mdy
fields:
  company_code:      {from: Company}
  claim_identifier:  {from: Claim No}
  line:              {from: Product, translate: {HO: homeowners, PA: auto}}
  policy_identifier: {from: Policy No}
  state:             {from: Loss State, clean: upper}
  loss_zip:          {from: Loss ZIP, pattern: '\d{5}(-?\d{4})?'}
  zip_code:          {sql: "left(loss_zip, 5)"}
  policy_form:       {from: Form}
  peril:             {from: Cause, clean: [trim, lower]}
  catastrophe_code:  {from: Cat Code, clean: [trim, upper]}
  loss_date:         {from: Date of Loss}
  reported_date:     {from: Date Reported}
