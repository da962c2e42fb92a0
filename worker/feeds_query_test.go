package worker_test

import (
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/worker/client"
)

func TestASourceQueryTakesTheFeedsParameters(t *testing.T) {
	crm := localtest.NewDatabase(t).AdminURL
	c := newCarrier(t, connectedTo(crm))
	localtest.Exec(t, crm, `CREATE TABLE agents (id int, state char(4)); INSERT INTO agents VALUES (1, 'OH'), (2, 'TX'), (3, 'TX')`)
	c.exec(`CREATE TABLE agent (id int PRIMARY KEY, state text)`)
	c.defineFeed(`{name: agents, table: agent, key: id, mode: upsert, threshold: none, params: {wanted: {default: OH}},
  source: {connection: crm, query: "SELECT * FROM agents WHERE state = :'wanted'"}}`)

	get(c.pull("agents"))(t)
	c.wantRows(`TABLE agent`, "1,OH")
	get(c.api.RunFeed(t.Context(), "agents", client.Upload{}, client.FeedRun{Params: []string{"wanted=TX"}}))(t)
	c.wantRows(`TABLE agent`, "1,OH", "2,TX", "3,TX")
}
