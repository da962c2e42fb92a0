# How each accident year's losses have developed, from one December 31 to the next.
name: loss-triangle
requires: {hds: "^1.0", packs: {market: "^1.0"}}
params:
  line: {type: text, description: "A line of business, such as homeowners"}
  valued: {type: date, description: "The last day that counts"}
  state: {type: text, default: null, description: "A postal code; without it, every state"}
  company: {type: text, default: null, description: "A company code; without it, every company"}

# A record that breaks a rejecting edit cannot give a right figure, and losses that are not loaded would read as none.
valid_only: true
valuation: {param: valued, company: company, state: state}

setup: |
  SELECT refuse_call(CASE WHEN :'line'::text <> lower(:'line') THEN 'line must be in lower case, such as homeowners'
                          ELSE state_problem(:'state') END);

  CREATE TEMP VIEW known_claims AS
  SELECT company_code, claim_identifier, reported_date, date_part('year', loss_date)::integer AS accident_year
  FROM claim
  WHERE line = :'line' AND claim_exists(reported_date, :'valued')
    AND (:'state'::text IS NULL OR state = :'state') AND (:'company'::text IS NULL OR company_code = :'company');

  -- What each event changes, and from which day: one that is dated before its claim's report counts only once the claim exists.
  CREATE TEMP VIEW changes AS
  SELECT claim_event.tableoid, claim_event.ctid, accident_year, greatest(event_date, reported_date) AS counts_from,
         event_payment(kind, amount, event_date, :'valued') AS paid,
         coalesce(reserve_after(kind, amount) - lag(reserve_after(kind, amount), 1, 0) OVER earlier, 0) AS reserved
  FROM known_claims JOIN claim_event USING (company_code, claim_identifier)
  WHERE event_date <= :'valued'
  WINDOW earlier AS (PARTITION BY claim_identifier COLLATE "C", company_code COLLATE "C", reserve_after(kind, amount) IS NULL
                     ORDER BY event_date, sequence);

  -- Each December 31 from an accident year's own, up to the valuation.
  CREATE TEMP VIEW cells AS
  SELECT accident_year, 12 * (year - accident_year + 1) AS age_months, make_date(year, 12, 31) AS year_end
  FROM (SELECT DISTINCT accident_year FROM known_claims) AS years,
       generate_series(accident_year, date_part('year', :'valued'::date + 1)::integer - 1) AS year;

extract: |
  WITH days AS MATERIALIZED (
      SELECT accident_year, counts_from, sum(paid) AS paid, sum(reserved) AS reserved FROM changes GROUP BY 1, 2
  )
  SELECT cells.accident_year, age_months,
         round_amount(coalesce(sum(paid), 0)) AS paid_loss,
         round_amount(coalesce(sum(paid + reserved), 0)) AS incurred_loss
  FROM cells LEFT JOIN days ON days.accident_year = cells.accident_year AND counts_from <= year_end
  GROUP BY cells.accident_year, age_months
  ORDER BY cells.accident_year, age_months;

results:
  - name: triangle
    keys: [accident_year, age_months]
    additive: [paid_loss, incurred_loss]
    explain: |
      SELECT tableoid, ctid, accident_year, age_months, paid AS paid_loss, paid + reserved AS incurred_loss
      FROM cells JOIN changes USING (accident_year)
      WHERE counts_from <= year_end
