package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/messages/streams"
)

// Node checks a hosted node's broker, and then each of its carriers.
func Node(ctx context.Context, connection streams.Connection) *Report {
	h := &hostedNode{connection: connection}
	defer h.close()
	report := Examine(ctx, Area{"Broker", h.checkBroker})
	var areas []Area
	for _, org := range h.orgs {
		areas = append(areas, Area{"Carrier " + org, func(ctx context.Context, n *Notes) { h.checkCarrier(ctx, n, org) }})
	}
	carriers := Examine(ctx, areas...)
	report.Problems += carriers.Problems
	report.Warnings += carriers.Warnings
	report.Findings = append(report.Findings, carriers.Findings...)
	return report
}

type hostedNode struct {
	connection streams.Connection
	conn       *nats.Conn
	js         jetstream.JetStream
	client     *node.Client
	enrolled   []node.Carrier
	// orgs are the carriers that are enrolled or have streams.
	orgs []string
}

func (h *hostedNode) close() {
	if h.conn != nil {
		h.conn.Close()
	}
}

func (h *hostedNode) checkBroker(ctx context.Context, n *Notes) {
	h.conn = connect(n, h.connection)
	if h.conn == nil {
		return
	}
	var err error
	h.js, err = h.connection.JetStream(h.conn)
	if !n.Passed(err, seeServerLog) {
		return
	}
	_, err = h.js.AccountInfo(ctx)
	if !n.Passed(err, "Turn JetStream on for this account, and check that nats.url has the node's user, and not a carrier's.") {
		return
	}
	h.client = node.Over(h.conn, h.js, streams.Settings{})
	h.enrolled, err = h.client.Carriers(ctx)
	if !n.Passed(err, seeServerLog) {
		return
	}
	h.orgs, err = h.client.CarriersWithStreams(ctx)
	n.Passed(err, seeServerLog)
	for _, carrier := range h.enrolled {
		h.orgs = append(h.orgs, carrier.Org)
	}
	slices.Sort(h.orgs)
	h.orgs = slices.Compact(h.orgs)

	unserved := Warning
	if slices.ContainsFunc(h.enrolled, func(carrier node.Carrier) bool { return carrier.Pull }) {
		unserved = Problem
	}
	n.expect(fmt.Sprintf("the roster is served, and has %d enrolments", len(h.enrolled)),
		expectation{len(h.enrolled) > 0, Warning, "no carrier is enrolled",
			"Run `datacall node carriers add ORG --key KEY`, or `datacall node roster restore` if the broker has lost the roster."},
		expectation{len(h.orgs) == 0 || h.client.IsServed(ctx, h.orgs[0]), unserved,
			"nothing serves the roster, so a carrier that pulls or has been restored cannot get its calls", "Keep `datacall node serve` " +
				"running."})
	n.Add(Unchecked, "whether the broker writes each message to disk before it acknowledges, which a client cannot see",
		"Set `sync_interval: always`, as `datacall node init` does, or use three replicas.")
}

func (h *hostedNode) checkCarrier(ctx context.Context, n *Notes, org string) {
	enrol := fmt.Sprintf("`datacall node carriers add %s --key KEY`", org)
	at := slices.IndexFunc(h.enrolled, func(carrier node.Carrier) bool { return carrier.Org == org })
	n.expect("its key is enrolled", expectation{at >= 0 && h.enrolled[at].Key != "", Warning,
		"it has no enrolled key, so nobody checks who signed its results", "Run " + enrol + " with the key from its `datacall whoami`."})
	NATS{Org: org, Connection: h.connection}.checkStreams(ctx, n, h.js)

	store, err := h.client.Store(ctx, org)
	switch {
	case err == nil:
		n.OK("its worker answers, with HDS %s", store.HDSVersion)
	case errors.Is(err, node.ErrOlderWorker):
		n.Add(Warning, err.Error(), "Ask it to upgrade. Until then it refuses newer patterns, reminders and totals, and ignores "+
			"signatures.")
	default:
		n.Add(Warning, err.Error(), fmt.Sprintf("Ask it to run `datacall doctor`, and check that the node's account imports %s.",
			messages.Subjects(org).Ask(messages.AskStatus)))
	}
}
