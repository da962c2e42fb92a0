name: market
version: 1.0.0
description: Policy terms, claims and claim events of any line, as policy and claims systems have them
requires: {core: "^1.0"}

tables:
  - table: policy_term
    key: [company_code, policy_identifier, effective_date]
    columns:
      company_code: text
      policy_identifier: text
      effective_date: date
      line: text
      state: text
      zip_code: text
      policy_form: text
      expiration_date: date
      end_date: date
      end_reason: text
      written_premium: numeric
      coverage_amount: numeric
      deductible_amount: numeric
    withheld: [policy_identifier]
    subject: [company_code, policy_identifier]
    period: effective_date
    amounts: [written_premium]
    edits:
      - id: required
        severity: reject
        wording: The line, state, expiration date or written premium is missing
        check: num_nulls(line, state, expiration_date, written_premium) = 0
      - &state {id: state, severity: reject, wording: The state is not a postal code in capitals, check: is_state(state::text)}
      # A report selects its line by name, and would pass over another spelling of it.
      - &line
        id: line
        severity: reject
        wording: The line is not a name in lower case, such as homeowners
        check: line::text <> '' AND ltrim(line::text, 'abcdefghijklmnopqrstuvwxyz0123456789_-') = ''
      - {id: term, severity: reject, wording: The term expires before it takes effect, check: expiration_date >= effective_date}
      - id: end-date
        severity: reject
        wording: The end date is outside the term
        check: end_date BETWEEN effective_date AND expiration_date
      - id: end-reason
        severity: reject
        wording: The end reason is not nonpayment, company or insured with an end date, or nonrenewal without one
        check: >-
          CASE WHEN end_date IS NULL THEN end_reason = 'nonrenewal'
          ELSE end_reason IS NOT NULL AND end_reason IN ('nonpayment', 'company', 'insured') END
      - id: coverage-amount
        severity: reject
        wording: The coverage amount is negative, or is missing from a homeowners term
        check: coalesce(coverage_amount >= 0, line <> 'homeowners')
      - id: overlap
        severity: reject
        wording: The term takes effect while an earlier term of the policy still covers
        forbids:
          table: policy_term
          match: [company_code, policy_identifier]
          where: >-
            other_effective_date < effective_date AND effective_date < coverage_end(other_expiration_date, other_end_date)
            AND effective_date < coverage_end(expiration_date, end_date)
      - &zip
        id: zip
        severity: warn
        wording: The ZIP is missing, is not five digits, or its first three are not the state's
        check: zip_code IS NOT NULL AND zip_fits_state(zip_code::text, state::text)
      - {id: negative-premium, severity: warn, wording: The written premium is negative, check: written_premium >= 0}
      - {id: long-term, severity: warn, wording: The term is over three years, check: expiration_date - effective_date <= 1096}

  - table: claim
    key: [company_code, claim_identifier]
    columns:
      company_code: text
      claim_identifier: text
      line: text
      policy_identifier: text
      state: text
      zip_code: text
      policy_form: text
      peril: text
      catastrophe_code: text
      loss_date: date
      reported_date: date
    withheld: [policy_identifier]
    subject: [company_code, policy_identifier]
    period: reported_date
    edits:
      - id: required
        severity: reject
        wording: The line, state, loss date or reported date is missing
        check: num_nulls(line, state, loss_date, reported_date) = 0
      - *state
      - *line
      - {id: reported-early, severity: reject, wording: The claim was reported before its loss, check: reported_date >= loss_date}
      - *zip
      - id: policy
        severity: warn
        wording: No term of the claim's policy is loaded
        needs: {table: policy_term, match: [company_code, policy_identifier]}

  - table: claim_event
    key: [company_code, claim_identifier, sequence]
    columns:
      company_code: text
      claim_identifier: text
      sequence: bigint
      event_date: date
      kind: text
      amount: numeric
    subject: [company_code, policy_identifier]
    subject_from: &claim {table: claim, match: [company_code, claim_identifier]}
    period: event_date
    amounts: [amount]
    events: {company: company_code, claim: [claim_identifier], close: kind = 'close'}
    edits:
      - {id: required, severity: reject, wording: The date or kind is missing, check: "num_nulls(event_date, kind) = 0"}
      - id: kind
        severity: reject
        wording: The kind is not payment, reserve, close or reopen
        check: kind IN ('payment', 'reserve', 'close', 'reopen')
      - id: amount
        severity: reject
        wording: The payment or reserve has no amount
        check: kind NOT IN ('payment', 'reserve') OR amount IS NOT NULL
      - {id: negative-reserve, severity: reject, wording: The reserve is negative, check: kind <> 'reserve' OR amount >= 0}
      - {id: claim, severity: reject, wording: The event's claim is not loaded, needs: *claim}
      - id: idle-amount
        severity: warn
        wording: The close or reopen has an amount, which no report counts
        check: kind NOT IN ('close', 'reopen') OR amount = 0
      - {id: zero-payment, severity: warn, wording: The payment is zero, check: kind <> 'payment' OR amount <> 0}
