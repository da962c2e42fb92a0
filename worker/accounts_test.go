package worker_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/messages/streams"
)

func TestShippedAccountsKeepCarriersApart(t *testing.T) {
	t.Parallel()
	shipped := string(get(os.ReadFile("../deploy/nats/accounts.conf"))(t))
	equal(t, "the shipped file", shipped, node.Accounts("", []node.Carrier{{Org: "acme"}, {Org: "brisk"}}))
	address := startBroker(t, "NODE_PASSWORD: n\nCARRIER_ACME_PASSWORD: acme\nCARRIER_BRISK_PASSWORD: brisk\n"+shipped)
	hosted := get(node.Connect(streams.Connection{URL: "nats://node:n@" + address}, streams.Settings{}))(t)
	t.Cleanup(hosted.Close)
	join := func(org string, pull bool) *carrier {

		must(t, hosted.Enrol(t.Context(), node.Carrier{Org: org, Pull: pull}))
		c := joinBroker(t, fmt.Sprintf("nats://carrier-%s:%[1]s@%s", org, address), org)
		c.node = hosted
		return c
	}
	acme, brisk := join("acme", false), join("brisk", true)
	overheard, hangUp := brisk.wiretap()

	// Everything a worker does works, though it may create nothing.
	acme.publish(newCall("c", "SELECT 'acme-' || 'secret'"))
	acme.pass("c", messages.StateOffered, messages.ActionApprove)
	acme.pass("c", messages.StateHeld, messages.ActionSend)
	acme.receive("c")
	acme.awaitCount(`SELECT count(*) FROM datacall.inbox`, 2)
	equal(t, "acme answers the node", get(hosted.Standing(t.Context(), acme.published("c")))(t).Online, true)
	brisk.serveRoster()
	brisk.publish(newCall("b", "SELECT 1"))
	equal(t, "brisk fetched", get(brisk.api.Refresh(t.Context()))(t).Fetched, 1)
	for _, message := range overheard() {
		if strings.Contains(message.Subject+string(message.Data), "acme") {
			t.Fatalf("brisk overheard %s", message.Subject)
		}
	}
	hangUp()

	conn, _ := brisk.raw()
	theirs := messages.Subjects("acme")
	forged := messages.Encode(
		&messages.Event{
			Org: "acme", CallID: "c", Seq: 7, Kind: messages.EventState, State: messages.StateReleased, Version: 1, Run: 1,
			At: time.Now(),
		},
	)
	for _, subject := range []string{
		theirs.Events("c"), theirs.In("c", messages.InboundNotice), theirs.Ask(messages.AskRoster), theirs.Ask(messages.AskStatus),
		"datacall-roster.carrier.acme",
		messages.Subjects("brisk").In("own", messages.InboundCall),
		"$JS.API.STREAM.MSG.GET." + theirs.OutStream(), "$JS.API.STREAM.PURGE." + theirs.OutStream(),
		"$JS.API.CONSUMER.MSG.NEXT." + theirs.InStream() + ".worker",
		"$JS.API.CONSUMER.CREATE." + theirs.OutStream(), "$JS.API.STREAM.CREATE.OWN", "$JS.API.STREAM.NAMES",
	} {
		if _, err := conn.Request(subject, forged, patience); !errors.Is(err, nats.ErrNoResponders) {
			t.Errorf("%s reached something: %v", subject, err)
		}
	}
	acme.awaitEvents("c", "offered approved running held sent received")

	acme.pass("c", messages.StateReceived, messages.ActionWithhold)
	acme.awaitEvents("c", "offered approved running held sent received withheld")
	acme.config.NATS.URL = "nats://node:n@" + address
	acme.awaitResultMessages("c", 0)
	acme.awaitIntake()
}

func TestACarrierWorksAsSoonAsItsAccountIsWritten(t *testing.T) {
	t.Parallel()
	hash := get(node.HashPassword("secret"))(t)
	path := filepath.Join(t.TempDir(), "nats.conf")
	heading := fmt.Sprintf("listen: \"127.0.0.1:-1\"\njetstream {store_dir: %q}\n", t.TempDir())
	write := func(carriers ...node.Carrier) {
		must(t, os.WriteFile(path, []byte(heading+node.Accounts(hash, carriers)), 0o600))
	}
	write()
	options := get(server.ProcessConfigFile(path))(t)
	options.NoSigs = true
	broker := get(server.NewServer(options))(t)
	broker.Start()
	t.Cleanup(broker.Shutdown)
	equal(t, "the broker is up", broker.ReadyForConnections(patience), true)

	connection := streams.Connection{URL: "nats://node:secret@" + broker.Addr().String()}
	hosted := get(node.Connect(connection, streams.Settings{}))(t)
	t.Cleanup(hosted.Close)
	enrolment := node.Carrier{Org: "acme", PasswordHash: hash}
	must(t, hosted.Enrol(t.Context(), enrolment))
	write(enrolment)
	must(t, node.Reload(t.Context(), connection))

	c := joinBroker(t, "nats://carrier-acme:secret@"+broker.Addr().String(), "acme")
	c.node = hosted
	c.publish(newCall("c", "SELECT 1"))
	c.awaitEvents("c", "offered")
}
