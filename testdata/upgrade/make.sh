#!/bin/bash
# Writes the data of worker/upgrade_test.go with the datacall of commit 4aeaf18:
#
#   git worktree add /tmp/released 4aeaf18 && go -C /tmp/released build -o datacall ./cmd/datacall
#   testdata/upgrade/make.sh /tmp/released/datacall
#
# It needs psql and pg_dump. The signing key and the token in the dump protect nothing.
set -euo pipefail
binary=$(realpath "$1") out=$(dirname "$(realpath "$0")") work=$(mktemp -d)
cd "$work"
"$binary" dev --dir stack -o calls.concurrency=1 2>dev.log &
dev=$!
trap 'kill $dev; wait $dev; rm -rf "$work"' EXIT
until [ -f stack/env ]; do sleep 0.2; done
. stack/env

# Exit codes 3 and 4 are rejects and holds.
dc() { "$binary" "$@" >/dev/null 2>last.log || [ $? -ge 3 ] || { cat last.log >&2; return 1; }; }
await() { until "$binary" calls list 2>/dev/null | grep -Eq "^$1 +[0-9]+ +$2"; do sleep 0.1; done; }
offer() { dc node publish "${2:-total.sql}" --id "$1" "${@:3}"; await "$1" offered; }
feed() { printf "$2" >"$1.csv"; dc feeds run "$1" --file "$1.csv" "${@:3}"; }
premium() { printf '56%02d5%s%s001 1%10s311%14s0000A12\n' "$1" 9999 "$2" "$3" ''; }

psql -Xq "$DATACALL_ADMIN_URL" <<'SQL'
SET search_path = openidl_base;
CREATE TABLE agent (agent_no int PRIMARY KEY, name text, hired date);
CREATE TABLE office (code text PRIMARY KEY, rent numeric(8,2));
CREATE TABLE fee (kind text, amount numeric);
CREATE TABLE sale (id int PRIMARY KEY, amount numeric CHECK (amount > 0));
CREATE TABLE address (id serial PRIMARY KEY, street text UNIQUE);
CREATE TABLE visit (id int PRIMARY KEY, address_id int REFERENCES address);
CREATE TABLE member (no int PRIMARY KEY, name text);
CREATE TABLE cover (no int REFERENCES member, since date, source text, PRIMARY KEY (no, source, since));
CREATE TABLE price (item text PRIMARY KEY, amount numeric);
SQL
dc init
dc expose price
for definition in \
	'{name: agents, table: agent, key: agent_no, threshold: 0}' \
	'{name: offices, table: office, key: code, threshold: none}' \
	'{name: fees, table: fee}' \
	'{name: visits, table: visit, key: id, lookups: {address_id: {table: address}}}' \
	'{name: members, table: member, key: no, history: {table: cover, date: since, source: source}}'; do
	echo "$definition" | dc feeds apply -
done
git -C "$out" show 4aeaf18:deploy/feeds/auto-statplan.yaml | dc feeds apply -

# Runs 1 to 6 are applied. Run 2 has an open reject and a dismissed one.
feed agents 'agent_no,name,hired\n1,Ann,2020-01-02\n2,Bob,\n3,Cy,\n'
printf 'item,amount\na,10\nb,ten\nc,much\nd,5\n' | dc load price - --format csv
dc loads dismiss 2 --line 4
feed offices 'code,rent\nA,100\nB,200\n'
feed offices 'code,rent\nA,150\nC,300\n'
feed fees 'kind,amount\nlate,1\nlate,1\n'
feed auto-statplan "$(premium 1 34 1.00; premium 4 34 2.00)\n" --param year=2025
# Runs 7 to 13 are held: a sync, a load, a keyless feed, a lookup, a history, a replacement, and records that break today's edits.
feed agents 'agent_no,name,hired\n1,Anne,2020-01-02\n2,Bob,never\n4,Di,\n'
printf 'id,amount\n1,5\n2,-5\n3,7\n' | dc load sale - --format csv --expect-count 9
feed fees 'kind,amount\nfiling,20\n' --expect-count 9
feed visits 'id,street\n1,Elm\n2,Elm\n3,Oak\n' --expect-count 9
feed members 'no,name,since\n1,Ann,2025-01-01\n1,Ann,2025-02-01\n' --expect-count 9
feed auto-statplan "$(premium 4 34 20.00; premium 5 34 30.00; premium 6 34 7.00 | sed 's/A12$/A00/')\n" \
	--param year=2025 --replace 2025-Q2 --expect-count 9
printf 'state,transaction_code,loss_amount\nND,2,100\nnd,2,2000\nND,2,lots\n' |
	dc load personal_auto_claim - --format csv --amount loss_amount --expect-count 9

printf 'name,description,type,identifiers,combine\nclaims,Claims,integer,zip,sum\n' >catalog.csv
echo '{name: r, period: 2024-09, elements: claims, recipients: [{name: a, identifiers: {zip: "02134"}}]}' >request.yaml
echo '{name: d, elements: claims, periods: 2024, by: zip}' >delivery.yaml
dc elements apply catalog.csv
dc templates make request.yaml --format csv
sed 's/,,/,5,/' r-a.csv >answer.csv
dc templates collect answer.csv
dc deliveries build delivery.yaml

# Each call is named for the state that it is left in.
echo 'SELECT sum(amount) AS total FROM price' >total.sql
echo 'SELECT 1 / 0' >wrong.sql
echo "SELECT count(*) FROM pg_sleep(CASE current_database() WHEN 'datacall' THEN 60 ELSE 0 END)" >slow.sql
dc node publish --draft --id draft --name draft
for id in offered declined cancelled superseded held sent received released withheld closed; do offer $id; done
offer expired total.sql --deadline 3s
offer failed wrong.sql
dc calls decline declined --reason 'Not our line'
dc node cancel cancelled
dc node publish total.sql --id superseded --version 2
dc calls approve failed
for id in held sent received released withheld closed; do dc calls approve $id; await $id held; done
for id in sent received released withheld closed; do dc calls send $id; done
for id in received released withheld closed; do dc node results $id; await $id received; done
dc calls withhold withheld --reason 'Wrong year'
for id in released closed; do dc calls release $id; done
rm -rf "$out/result.zip" "$out/snapshot"
dc calls preview released --save "$out/result.zip"
until dc node close closed --disposition retain 2>/dev/null; do sleep 0.2; done
for id in closed cancelled failed expired; do await $id $id; done
offer running slow.sql
offer approved
dc calls approve running
await running running
dc calls approve approved

dc snapshot save "$out/snapshot" agent office price
chmod -R u=rwX,go=rX "$out/result.zip" "$out/snapshot"
PGPASSWORD=$(cat stack/postgres/passwords/postgres) pg_dump --inserts "postgres://postgres@${DATACALL_ADMIN_URL#*@}" |
	grep -v '^\\\(un\)\?restrict ' | gzip -9n >"$out/dump.sql.gz"
