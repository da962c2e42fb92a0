-- Two changes of what is exposed that are each safe could leak together, so they take turns. This lock
-- conflicts with itself and with no read or load, and no pattern has the right to take it.
LOCK TABLE {{ident .Base}}.personal_auto_policy IN SHARE UPDATE EXCLUSIVE MODE;
