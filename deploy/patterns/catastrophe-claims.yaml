# One catastrophe's claims so far, of all lines, by ZIP code.
name: catastrophe-claims
requires: {hds: "^1.0", packs: {market: "^1.0"}}
params:
  event: {type: text, description: "The catastrophe's code"}
  as_of: {type: date, description: "The last day that counts"}
  state: {type: text, default: null, description: "A postal code; without it, every state"}
  company: {type: text, default: null, description: "A company code; without it, every company"}

# A record that breaks a rejecting edit cannot give a right figure, and losses that are not loaded would read as none.
valid_only: true
valuation: {param: as_of, company: company, state: state}

setup: |
  SELECT refuse_call(state_problem(:'state'));

  -- The catastrophe's claims, each as it stands on the day.
  CREATE TEMP VIEW claim_records AS
  SELECT company_code, claim_identifier, state, zip_code, paid, reserve, claim_status(last_status, paid) AS status
  FROM (
      SELECT company_code, claim_identifier, state, zip_code,
             coalesce(sum(event_payment(kind, amount, event_date, :'as_of')), 0) AS paid,
             reserve_of(max(reserve_setting(kind, amount, event_date, sequence, :'as_of'))) AS reserve,
             max(status_setting(kind, event_date, sequence, :'as_of')) AS last_status
      FROM claim LEFT JOIN claim_event USING (company_code, claim_identifier)
      WHERE catastrophe_code = :'event' AND claim_exists(reported_date, :'as_of')
        AND (:'state'::text IS NULL OR state = :'state') AND (:'company'::text IS NULL OR company_code = :'company')
      GROUP BY company_code, claim_identifier, state, zip_code
  ) AS claims;

extract: |
  SELECT state, zip_code,
         count(*) AS reported,
         count(*) FILTER (WHERE status = 'closed with payment') AS closed_with_payment,
         count(*) FILTER (WHERE status = 'closed without payment') AS closed_without_payment,
         count(*) FILTER (WHERE status = 'open') AS open,
         round_amount(sum(paid)) AS paid_loss,
         round_amount(sum(paid + reserve)) AS incurred_loss
  FROM claim_records
  GROUP BY state, zip_code
  ORDER BY state COLLATE "C", zip_code COLLATE "C";

results:
  - name: claims
    keys: [state, zip_code]
    count: reported
    additive: [reported, closed_with_payment, closed_without_payment, open, paid_loss, incurred_loss]
