# An example to copy: change the columns' names and the codes to your policy system's.
name: market-policies
description: Policy terms, from a policy system's extract of all of them
table: policy_term
key: [company_code, policy_identifier, effective_date]

date_order: mdy
ignore: [Named Insured]
fields:
  company_code:      {from: Company}
  policy_identifier: {from: Policy No}
  effective_date:    {from: Term Start}
  line:              {from: Product, translate: {HO: homeowners, PA: auto}}
  state:             {from: Risk State, clean: upper}
  risk_zip:          {from: Risk ZIP, pattern: '\d{5}(-?\d{4})?'}
  zip_code:          {sql: "left(risk_zip, 5)"}
  policy_form:       {from: Form}
  expiration_date:   {from: Term End}
  end_date:          {from: Cancel Date}
  end_reason:        {from: Reason, translate: {NP: nonpayment, UW: company, IR: insured, NR: nonrenewal}}
  written_premium:   {from: Net Premium}
  coverage_amount:   {from: Limit}
  deductible_amount: {from: Deductible}
