package worker_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/messages/streams"
	"github.com/datacall/datacall/worker"
)

// hashes is a query whose pages hardly compress: about 17 bytes a row, and 26,000 rows a page.
func hashes(rows int) string {
	return fmt.Sprintf(`SELECT md5(n::text) FROM generate_series(1, %d) n`, rows)
}

func TestPagesCrossASlowLink(t *testing.T) {
	t.Parallel()
	broker := localtest.NewNATS(t)
	address := get(url.Parse(broker.URL()))(t)
	quiet := zerolog.New(io.Discard).Level(zerolog.Disabled)
	proxy := toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), quiet), "", "127.0.0.1:0", address.Host)
	must(t, proxy.Start())
	t.Cleanup(proxy.Stop)
	get(proxy.Toxics.AddToxicJson(strings.NewReader(`{"type": "bandwidth", "stream": "upstream", "attributes": {"rate": 24}}`)))(t)
	address.Host = proxy.Listen
	c := joinBroker(t, address.String(), "acme", gatesOpen)
	c.node = get(node.Connect(streams.Connection{URL: broker.URL()}, streams.Settings{}))(t)
	t.Cleanup(c.node.Close)

	c.publish(newCall("c", hashes(26_000)))
	c.await("c", messages.StateSent)
	equal(t, "it answers while the page is on its way", get(c.node.Standing(t.Context(), c.published("c")))(t).Online, true)
	delivery := get(c.node.Result(t.Context(), c.published("c"), 5*patience))(t)
	must(t, delivery.Verify(t.Context()))
	equal(t, "something was tried twice", strings.Contains(c.logs.String(), "cannot publish yet"), false)
}

func TestResultThatMustWaitForRoomHoldsUpNoOther(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	must(t, c.node.Enrol(t.Context(), node.Carrier{Org: "acme", Settings: streams.Settings{MaxBytes: 3 << 20}}))
	c.publish(newCall("first", hashes(120_000)))
	c.receive("first")
	c.publish(newCall("second", hashes(120_000)))
	awaitText(t, &c.logs, "the out stream has no room")
	c.publish(newCall("small", "SELECT 1"))
	c.receive("small")
	c.awaitResultMessages("second", 0)

	c.await("first", messages.StateReleased)
	must(t, c.node.CloseCall(t.Context(), c.published("first"), messages.DispositionDelete, nil))
	c.receive("second")
}

// startServer runs a broker with the configuration as it is, but for its address and its store.
func startServer(t *testing.T, configuration string) *server.Server {
	options := get(server.ProcessConfigFile(writeFile(t, "nats.conf", []byte(configuration))))(t)
	options.Host = "127.0.0.1"
	options.Port = -1
	options.StoreDir = t.TempDir()
	options.NoSigs = true
	broker := get(server.NewServer(options))(t)
	broker.Start()
	t.Cleanup(func() {
		broker.Shutdown()
		broker.WaitForShutdown()
	})
	equal(t, "the broker is up", broker.ReadyForConnections(patience), true)
	return broker
}

// startLeaf returns a hub, in the domain "hub", and a leaf node with a JetStream of its own that logs in to it.
func startLeaf(t *testing.T, accounts, login string) (hub, leaf *server.Server) {
	hub = startServer(t, "server_name: hub\njetstream {domain: hub}\nleafnodes {listen: \"127.0.0.1:-1\"}\n"+accounts)
	port := get(hub.Varz(nil))(t).LeafNode.Port
	leaf = startServer(t,
		fmt.Sprintf("server_name: leaf\njetstream {domain: edge}\nleafnodes {remotes: [{url: \"nats://%s127.0.0.1:%d\"}]}", login, port))
	eventually(t, func() error {
		if !leaf.GlobalAccount().SubscriptionInterest("$JS.hub.API.STREAM.INFO.DATACALL_acme_OUT") {
			return fmt.Errorf("the leaf has %d links, and does not reach the hub's JetStream", leaf.NumLeafNodes())
		}
		return nil
	})
	return hub, leaf
}

func inHubDomain(config *worker.Config) { config.NATS.Domain = "hub" }

func TestWithholdingReachesTheNodeFromBehindALeaf(t *testing.T) {
	t.Parallel()
	accounts := "NODE_PASSWORD: n\nCARRIER_ACME_PASSWORD: acme\nCARRIER_BRISK_PASSWORD: brisk\n" + string(
		get(os.ReadFile("../deploy/nats/accounts.conf"))(t))
	hub, leaf := startLeaf(t, accounts, "carrier-acme:acme@")
	nodeURL := "nats://node:n@" + hub.Addr().String()
	hosted := get(node.Connect(streams.Connection{URL: nodeURL}, streams.Settings{}))(t)
	t.Cleanup(hosted.Close)
	must(t, hosted.Enrol(t.Context(), node.Carrier{Org: "acme"}))
	c := joinBroker(t, leaf.ClientURL(), "acme", inHubDomain)
	c.node = hosted
	findings := diagnose(t, c.config)
	contains(t, findings, "ok: the worker can read its out stream")
	equal(t, "doctor finds another domain", strings.Contains(findings, "another JetStream domain"), false)
	c.config.NATS.Domain = ""
	contains(t, diagnose(t, c.config), "problem: the carrier's messages reach a stream in another JetStream domain")

	c.config.NATS.URL = nodeURL
	c.publish(newCall("c", "SELECT 1"))
	c.pass("c", messages.StateOffered, messages.ActionApprove)
	c.pass("c", messages.StateHeld, messages.ActionSend)
	c.awaitResultMessages("c", 2)
	c.pass("c", messages.StateSent, messages.ActionWithhold)
	c.awaitResultMessages("c", 0)
}

func TestWorkerBehindALeafStopsUntilItIsToldTheDomain(t *testing.T) {
	t.Parallel()
	hub, leaf := startLeaf(t, "", "")
	// With no stream at the hub yet, it makes its own on the leaf.
	c := joinBroker(t, leaf.ClientURL(), "acme")
	c.node = get(node.Connect(streams.Connection{URL: hub.ClientURL()}, streams.Settings{}))(t)
	t.Cleanup(c.node.Close)
	c.publish(newCall("c", "SELECT 1"))
	awaitText(t, &c.logs, "publishing has stopped", `set nats.domain to the node's, which seems to be \"hub\"`)
	status, _ := c.fetch("/readyz")
	equal(t, "/readyz", status, http.StatusServiceUnavailable)
	contains(t, diagnose(t, c.config), "problem: the carrier's messages reach a stream in another JetStream domain")
	c.pass("c", messages.StateOffered, messages.ActionApprove)
	c.pass("c", messages.StateHeld, messages.ActionSend)
	c.stop()
	c.config.NATS.URL = hub.ClientURL()
	c.awaitResultMessages("c", 0)

	c.config.NATS.URL = leaf.ClientURL()
	c.start(inHubDomain)
	c.config.NATS.URL = hub.ClientURL()
	c.receive("c")
	c.pass("c", messages.StateReceived, messages.ActionWithhold)
	c.awaitResultMessages("c", 0)
}

func TestRosterFitsAnAccountThatRequiresLimits(t *testing.T) {
	t.Parallel()
	address := startBroker(t, `accounts {NODE: {jetstream: {max_bytes_required: true, max_file: 200M}, users: [{user: n, password: n}]}}`)
	hosted := get(node.Connect(streams.Connection{URL: "nats://n:n@" + address}, streams.Settings{}))(t)
	t.Cleanup(hosted.Close)
	contains(t, fmt.Sprint(hosted.Publish(t.Context(), "brisk", newCall("c", "SELECT 1"))), "node carriers add brisk")
	must(t, hosted.Enrol(t.Context(), node.Carrier{Org: "acme", Pull: true, Settings: streams.Settings{MaxBytes: 16 << 20}}))
	for i := range 25 {
		must(t, hosted.Publish(t.Context(), "acme", newCall(fmt.Sprint("large", i), "SELECT 1 -- "+strings.Repeat("x", 900_000))))
	}
	equal(t, "calls", len(get(hosted.List(t.Context()))(t)), 26)
}

func TestRosterComesBackFromAFileOrFromServe(t *testing.T) {
	c := newCarrier(t, gatesOpen)
	key := get(c.api.Carrier(t.Context()))(t).SigningKey
	must(t, c.node.Enrol(t.Context(), node.Carrier{Org: "acme", Key: key}))
	c.publish(newCall("c", "SELECT 1"))
	c.receive("c")
	var backup bytes.Buffer
	equal(t, "saved", get(c.node.SaveRoster(t.Context(), &backup))(t), node.RosterCount{Carriers: 1, Items: 2})

	_, js := c.raw()
	must(t, js.DeleteStream(t.Context(), "DATACALL_ROSTER"))
	trusted := func() bool { return get(c.node.Result(t.Context(), c.published("c"), patience))(t).Trusted }
	equal(t, "the signer is checked without a roster", trusted(), false)
	equal(t, "restored", get(c.node.RestoreRoster(t.Context(), bytes.NewReader(backup.Bytes())))(t),
		node.RosterCount{Carriers: 1, Items: 2})
	equal(t, "restored again", get(c.node.RestoreRoster(t.Context(), &backup))(t), node.RosterCount{})
	equal(t, "the signer is checked", trusted(), true)
	_, err := c.node.RestoreRoster(t.Context(), strings.NewReader("org,key\n"))
	contains(t, fmt.Sprint(err), "line 1 is not an entry")

	// Serve has read the enrolments once it has repaired this carrier's streams.
	must(t, c.node.Enrol(t.Context(), node.Carrier{Org: "brisk"}))
	must(t, js.DeleteStream(t.Context(), "DATACALL_brisk_OUT"))
	c.serveRoster()
	eventually(t, func() error {
		_, err := js.Stream(t.Context(), "DATACALL_brisk_OUT")
		return err
	})
	must(t, js.DeleteStream(t.Context(), "DATACALL_ROSTER"))
	eventually(t, func() error {
		if carrier, _, err := c.node.Carrier(t.Context(), "acme"); err != nil || carrier.Key != key {
			return fmt.Errorf("acme is enrolled as %+v (%w)", carrier, err)
		}
		return nil
	})
}
