# A whole network on one machine: the hosted node's broker, the carrier acme with two
# workers, and monitoring. Passwords are made at the first start. See docs/operations.md.
#
#   docker compose up --build --detach
#   docker compose exec worker-1 datacall tokens create me --role admin --bootstrap
name: datacall

x-hardened: &hardened
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-datacall: &datacall
  <<: *hardened
  build: {context: ., dockerfile: deploy/Dockerfile}

x-roles: &roles
  DATACALL_DATABASE_URL_FILE: /secrets/worker/database_url
  DATACALL_PATTERN_URL_FILE: /secrets/worker/pattern_url
  DATACALL_REHEARSAL_URL_FILE: /secrets/worker/rehearsal_url

x-worker: &worker
  <<: *datacall
  command: [worker]
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    <<: *roles
    DATACALL_ORG: acme
    DATACALL_NATS_URL_FILE: /secrets/worker/nats_url
    DATACALL_API_LISTEN: 0.0.0.0:8470
    # The port is published on loopback only. Set api.cert and api.key before you change that.
    DATACALL_API_PLAIN_HTTP: "true"
  # /tmp is a volume because loads and large workbooks spill there.
  volumes: ["worker-secrets:/secrets/worker:ro", /tmp]
  networks: [database, broker, monitoring]
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8470/readyz"]
    interval: 5s
    start_period: 30s
  depends_on:
    init: {condition: service_completed_successfully}
    enrol: {condition: service_completed_successfully}

x-node: &node
  <<: *datacall
  environment:
    DATACALL_ORG: acme
    DATACALL_NATS_URL_FILE: /secrets/node/nats_url
  volumes: ["node-secrets:/secrets/node:ro", "./deploy/patterns:/patterns:ro"]
  networks: [broker]
  depends_on:
    nats: {condition: service_healthy}

services:
  secrets:
    <<: *hardened
    image: alpine:3.22
    command: [sh, /make-secrets.sh, /secrets]
    network_mode: none
    volumes:
      - ./deploy/compose/make-secrets.sh:/make-secrets.sh:ro
      - admin-secrets:/secrets/admin
      - worker-secrets:/secrets/worker
      - broker-secrets:/secrets/broker
      - node-secrets:/secrets/node
      - grafana-secrets:/secrets/grafana

  postgres:
    image: postgres:18
    command: [postgres, -c, max_connections=200, -c, temp_file_limit=20GB]
    restart: unless-stopped
    shm_size: 1gb
    environment:
      POSTGRES_DB: hds
      POSTGRES_PASSWORD_FILE: /secrets/admin/password
    volumes: ["admin-secrets:/secrets/admin:ro", "postgres:/var/lib/postgresql"]
    networks: [database]
    healthcheck:
      # By TCP, which the image's first, temporary server does not listen on.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres, -d, hds]
      interval: 2s
      start_period: 60s
    depends_on:
      secrets: {condition: service_completed_successfully}

  nats:
    <<: *hardened
    image: nats:2.15-alpine
    command: [sh, -c, "set -a && . /secrets/broker/env && exec nats-server --config /etc/nats/server.conf"]
    restart: unless-stopped
    ports: ["127.0.0.1:4222:4222"]
    volumes: ["broker-secrets:/secrets/broker:ro", "./deploy/nats:/etc/nats:ro", "nats:/data"]
    networks: [broker]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
      interval: 2s
      start_period: 30s
    depends_on:
      secrets: {condition: service_completed_successfully}

  init:
    <<: *datacall
    command: [init]
    environment:
      <<: *roles
      DATACALL_ADMIN_URL_FILE: /secrets/admin/url
    volumes: ["admin-secrets:/secrets/admin:ro", "worker-secrets:/secrets/worker:ro"]
    networks: [database]
    depends_on:
      postgres: {condition: service_healthy}

  enrol:
    <<: *node
    command: [node, carriers, add, acme]

  node:
    <<: *node
    command: [node, serve]
    restart: unless-stopped

  worker-1:
    <<: *worker
    ports: ["127.0.0.1:8470:8470"]

  worker-2:
    <<: *worker
    ports: ["127.0.0.1:8471:8470"]

  prometheus:
    <<: *hardened
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    networks: [monitoring]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana/password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/datacall.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - grafana-secrets:/secrets/grafana:ro
      - ./deploy/grafana/datasources.yml:/etc/grafana/provisioning/datasources/datacall.yml:ro
      - ./deploy/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/datacall.yml:ro
      - ./deploy/grafana/datacall.json:/dashboards/datacall.json:ro
      - grafana:/var/lib/grafana
    networks: [monitoring]
    depends_on:
      secrets: {condition: service_completed_successfully}

# The node's side cannot reach the database.
networks:
  database: {internal: true}
  broker:
  monitoring:

volumes:
  postgres:
  nats:
  prometheus:
  grafana:
  admin-secrets:
  worker-secrets:
  broker-secrets:
  node-secrets:
  grafana-secrets:
