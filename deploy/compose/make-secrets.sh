#!/bin/sh
# Writes the passwords of docker-compose.yml under the directory $1, a folder for each
# reader. Each folder is a volume of its own, mounted only where it is needed.
# A file that exists is kept: delete one, and the next start makes it anew.
set -eu
cd "$1"
mkdir -p admin worker broker node grafana

# NATS would read a password that starts with a digit as a number.
password() { echo "p$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"; }

keep() {
  [ -s "$1" ] || { printf '%s\n' "$2" >"$1.new" && mv "$1.new" "$1"; }
}

postgres_url() { echo "postgres://$1:$2@postgres:5432/hds?sslmode=disable"; }

keep admin/password "$(password)"
keep admin/url "$(postgres_url postgres "$(cat admin/password)")"
keep worker/database_url "$(postgres_url datacall_worker "$(password)")"
keep worker/pattern_url "$(postgres_url datacall_pattern "$(password)")"
keep worker/rehearsal_url "$(postgres_url datacall_rehearsal "$(password)")"
keep grafana/password "$(password)"

keep broker/env "NODE_PASSWORD=$(password)
CARRIER_ACME_PASSWORD=$(password)
CARRIER_BRISK_PASSWORD=$(password)"
# shellcheck source=/dev/null
. ./broker/env
echo "nats://node:$NODE_PASSWORD@nats:4222" >node/nats_url
echo "nats://carrier-acme:$CARRIER_ACME_PASSWORD@nats:4222" >worker/nats_url
