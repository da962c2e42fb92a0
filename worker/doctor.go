package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/calls/policy"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/doctor"
	"github.com/datacall/datacall/worker/feeds/source"
	"github.com/datacall/datacall/worker/notify"
)

const correctSetting = "Correct that setting in datacall.yaml or the environment."

// Doctor checks the configuration against its servers, and changes nothing.
func Doctor(ctx context.Context, config Config) *doctor.Report {
	areas := []doctor.Area{{Name: "settings", Check: config.examineSettings}}
	if config.Require("database_url", "pattern_url", "rehearsal_url") == nil {
		postgres := doctor.Postgres{Sandbox: config.Sandbox(), Connections: config.connections(), NoBroker: config.NATS.URL == ""}
		areas = append(areas, doctor.Area{Name: "postgres", Check: postgres.Check})
	}
	if config.NATS.URL != "" {
		areas = append(areas, doctor.Area{Name: "nats", Check: doctor.NATS{Org: config.Org, Connection: config.NATS.Connection}.Check})
	}
	if config.Notify.SMTP.Host != "" {
		areas = append(areas, doctor.Area{Name: "email", Check: config.examineEmail})
	}
	areas = append(areas, config.sourceAreas()...)
	return doctor.Examine(ctx, append(areas, doctor.Area{Name: "api", Check: config.examineAPI})...)
}

// connections is the most that a worker opens to Postgres: the ledger's two
// pools, a session for each run, rehearsal and check of a run's tables, and those that watch over them.
func (c *Config) connections() int {
	const watching = 9
	return 2*c.Ledger.Connections + 3*c.Calls.Concurrency + watching
}

func (c *Config) examineSettings(_ context.Context, n *doctor.Notes) {
	notifier, notifyErr := notify.New(c.Notify)
	var keyErr error
	if c.SigningKey != "" {
		_, keyErr = messages.NewSigner([]byte(c.SigningKey))
	}
	if n.Passed(errors.Join(c.checkForWorker(), notifyErr, notifier.Check(c.Calls.Reviewers), c.Feeds.Check(), keyErr), correctSetting) {
		n.OK("datacall %s, for carrier %s", Version(), c.Org)
	}
	if slices.ContainsFunc(c.policy().Rules, func(rule policy.Rule) bool { return rule.AnyPattern }) {
		n.Add(doctor.Warning, "policy opens gates for SQL that nobody has read",
			"Remove any_pattern from policy.rules, unless this is a test stack.")
	}
	if c.NATS.URL == "" {
		n.OK("nats.url is not set, so the worker takes filings, and no calls from a node")
	}
	if c.Calls.Reviewers.Empty() {
		n.Add(doctor.Warning, "nobody is told when a call waits for a decision", "Set calls.reviewers.email or calls.reviewers.webhooks.")
	}
}

func (c *Config) examineEmail(ctx context.Context, n *doctor.Notes) {
	const fix = "Check the host, port, tls, username and password under notify.smtp. " +
		"A private CA goes in the system's store, or in SSL_CERT_FILE."
	if n.Passed(c.Notify.SMTP.Reach(ctx), fix) {
		n.OK("%s takes the connection; no email was sent", c.Notify.SMTP.Host)
	}
}

// sourceAreas has one for each source, so that a silent one does not use up the others' time.
func (c *Config) sourceAreas() (areas []doctor.Area) {
	add := func(setting, fix string, reach func(context.Context) error) {
		areas = append(areas, doctor.Area{Name: "feeds", Check: func(ctx context.Context, n *doctor.Notes) {
			if err := reach(ctx); err != nil {
				n.Add(doctor.Problem, fmt.Sprintf("%s: %v", setting, err), fix)
			} else {
				n.OK("%s can be read", setting)
			}
		}})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Feeds.Folders)) {
		add("feeds.folders."+name, "Correct the path, or let the worker's user read it.", func(context.Context) error {
			_, err := os.ReadDir(c.Feeds.Folders[name])
			return err
		})
	}
	for _, name := range slices.Sorted(maps.Keys(c.Feeds.Connections)) {
		add("feeds.connections."+name, "Correct the URL, and check that its server runs.", func(ctx context.Context) error {
			return source.Reach(ctx, c.Feeds.Connections[name])
		})
	}
	return areas
}

func (c *Config) examineAPI(ctx context.Context, n *doctor.Notes) {
	n.KeyPair("api", c.API.Cert, c.API.Key)
	if c.API.PlainHTTP && c.API.Cert == "" {
		n.Add(doctor.Unchecked, "that a proxy adds TLS, as api.plain_http says",
			"Make sure that nothing but the proxy can reach "+c.API.Listen+".")
	}
	if c.Token == "" {
		n.Add(doctor.Unchecked, "whether a worker answers at "+c.API.URL, "Set DATACALL_TOKEN to ask it.")
		return
	}
	api, err := client.New(c.API.URL, c.Token, c.API.CA)
	if !n.Passed(err, "Point api.ca at the PEM certificate of the worker's CA.") {
		return
	}
	defer api.Close()
	carrier, err := api.Carrier(ctx)
	refusal, answered := errors.AsType[*client.Error](err)
	switch {
	case answered && refusal.Status == http.StatusUnauthorized:
		n.Add(doctor.Problem, "the worker does not know this token",
			"Make one with `datacall tokens create NAME --role admin --bootstrap`.")
	case err != nil:
		n.Add(doctor.Warning, err.Error(), "Start `datacall worker`, or correct api.url and api.ca.")
	case carrier.Org != c.Org:
		n.Add(doctor.Problem, fmt.Sprintf("the worker at %s is carrier %q's, and org is %q", c.API.URL, carrier.Org, c.Org),
			"Correct api.url or org.")
	default:
		n.OK("a worker answers at %s, and knows this token as %s (%s)", c.API.URL, carrier.Caller.Name, carrier.Caller.Role)
	}
}
