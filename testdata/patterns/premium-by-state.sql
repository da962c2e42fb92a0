-- Written premium of one state. No parameters are declared, so :'state' is text.
SELECT state, sum(premium_amount) AS premium
FROM personal_auto_policy
WHERE state = :'state'
GROUP BY state;
