org: acme
database_url: !file /secrets/worker/database_url
pattern_url: !file /secrets/worker/pattern_url
rehearsal_url: !file /secrets/worker/rehearsal_url
nats:
  url: !file /secrets/worker/nats_url
api:
  listen: 0.0.0.0:8470
  cert: /secrets/tls/tls.crt
  key: /secrets/tls/tls.key
shutdown_grace: 20s
