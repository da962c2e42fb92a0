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

  CREATE TEMP VIEW known_claims AS
  SELECT tableoid, ctid, company_code, claim_identifier, state, zip_code
  FROM claim
  WHERE catastrophe_code = :'event' AND claim_exists(reported_date, :'as_of')
    AND (:'state'::text IS NULL OR state = :'state') AND (:'company'::text IS NULL OR company_code = :'company');

  CREATE TEMP VIEW event_records AS
  SELECT claim_event.tableoid, claim_event.ctid, company_code, claim_identifier, state, zip_code,
         coalesce(event_payment(kind, amount, event_date, :'as_of'), 0) AS paid,
         reserve_setting(kind, amount, event_date, sequence, :'as_of') AS reserve_setting,
         status_setting(kind, event_date, sequence, :'as_of') AS status_setting
  FROM known_claims LEFT JOIN claim_event USING (company_code, claim_identifier);

  -- The catastrophe's claims, each as it stands on the day.
  CREATE TEMP VIEW claim_records AS
  SELECT company_code, claim_identifier, state, zip_code,
         sum(paid) AS paid, reserve_of(max(reserve_setting)) AS reserve, claim_status(max(status_setting), sum(paid)) AS status
  FROM event_records
  GROUP BY company_code, claim_identifier, state, zip_code;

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
    ratios: {average_claim: [incurred_loss, reported]}
    # A claim counts as itself, and its money as its payments and the last event to set its reserve.
    explain: |
      SELECT tableoid, ctid, c.state, c.zip_code, 1 AS reported,
             (status = 'closed with payment')::integer AS closed_with_payment,
             (status = 'closed without payment')::integer AS closed_without_payment,
             (status = 'open')::integer AS open, 0 AS paid_loss, 0 AS incurred_loss
      FROM claim_records AS c JOIN known_claims USING (company_code, claim_identifier)
      UNION ALL
      SELECT tableoid, ctid, state, zip_code, 0, 0, 0, 0, paid,
             paid + CASE WHEN reserve_setting = max(reserve_setting) OVER of_claim THEN reserve_of(reserve_setting) ELSE 0 END
      FROM event_records
      WINDOW of_claim AS (PARTITION BY state, zip_code, company_code, claim_identifier)
