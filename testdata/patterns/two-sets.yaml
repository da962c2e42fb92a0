name: premium-and-losses
requires: {hds: "^1.0"}
params:
  from: {type: date, description: The first day of the window}
  state: {type: text, default: null}
  floor: {type: numeric, default: 0.10}
setup: |
  CREATE TABLE booked AS
  SELECT state, premium_amount FROM personal_auto_policy
  WHERE accounting_date >= date :'from' AND (:'state' IS NULL OR state = :'state');
extract: |
  SELECT state, count(*) AS transactions, sum(premium_amount) AS premium
  FROM booked WHERE premium_amount >= :'floor' GROUP BY state ORDER BY state;
  SELECT sum(loss_amount) AS losses FROM personal_auto_claim WHERE accident_date >= :'from'::date;
teardown: |
  DROP TABLE booked;
results:
  - {name: premium, keys: [state], count: transactions, additive: [transactions, premium]}
  - {name: losses, additive: [losses]}
