package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"

	"github.com/Masterminds/semver/v3"
	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/streams"
)

const (
	// oldestNATS is the first whose API can create a consumer without also updating one.
	oldestNATS = "2.10.0"
	// neededPayload holds a page with its headers.
	neededPayload = 1 << 20
	// nearlyFull is the share of a stream's limit at which it is reported.
	nearlyFull = 0.8
)

// NATS is how a carrier reaches the broker.
type NATS struct {
	Org        string
	Connection streams.Connection
}

// Check needs no more rights than a worker has.
func (b NATS) Check(ctx context.Context, n *Notes) {
	conn := connect(n, b.Connection)
	if conn == nil {
		return
	}
	defer conn.Close()
	js, err := b.Connection.JetStream(conn)
	if n.Passed(err, seeServerLog) && messages.CheckID("org", b.Org) == nil {
		out := b.checkStreams(ctx, n, js)
		b.checkRoute(ctx, n, conn, out != nil)
		if out != nil {
			b.checkReading(ctx, n, conn, out)
		}
	}
	n.Add(Unchecked, "whether the broker writes each message to disk before it acknowledges, which a client cannot see",
		"Ask its operator for `sync_interval: always`, or for three replicas.")
}

// connect checks the way to the broker, and the broker itself. It returns nil if there is no connection.
func connect(n *Notes, connection streams.Connection) *nats.Conn {
	n.KeyPair("nats", connection.Cert, connection.Key)
	quiet := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	conn, err := connection.Connect("datacall doctor", nats.NoReconnect(), quiet)
	if _, malformed := errors.AsType[*url.Error](err); malformed {
		err = errors.New("nats.url is not a URL") // The parser's message quotes the password.
	}
	if !n.Passed(err, brokerFix(err)) {
		return nil
	}
	checkBroker(n, conn)
	return conn
}

func brokerFix(err error) string {
	if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); unverified {
		return "Set nats.ca to the CA of the broker's certificate, and use the host name that is in it."
	} else if errors.Is(err, nats.ErrAuthorization) {
		return "Check the user and password in nats.url, or nats.credentials or nats.nkey, with the broker's operator."
	}
	return "Check nats.url and the files under nats, that the broker runs, and that no firewall is in the way."
}

func checkBroker(n *Notes, conn *nats.Conn) {
	secured, unencrypted := conn.TLSConnectionState()
	version, err := semver.NewVersion(conn.ConnectedServerVersion())
	n.expect(fmt.Sprintf("NATS %s at %s", conn.ConnectedServerVersion(), conn.ConnectedAddr()),
		expectation{err == nil && !version.LessThan(semver.MustParse(oldestNATS)), Problem,
			"NATS " + conn.ConnectedServerVersion() + " is too old", "Use " + oldestNATS + " or later."},
		expectation{conn.MaxPayload() >= neededPayload, Problem,
			"the broker's max_payload of " + humanize.IBytes(uint64(conn.MaxPayload())) + " cannot hold a full page of a result",
			"Set max_payload: 1MB on the broker."},
		expectation{unencrypted == nil || isLocal("tcp", conn.ConnectedAddr()), Warning,
			"results cross the network to the broker unencrypted", "Turn TLS on at the broker, and start nats.url with tls://."})
	if unencrypted == nil {
		n.certificate("the broker's certificate", secured.PeerCertificates[0])
	}
}

// checkRoute finds a second stream, across a leaf node's link, that takes the carrier's messages.
func (b NATS) checkRoute(ctx context.Context, n *Notes, conn *nats.Conn, streamExists bool) {
	listeners, err := streams.CountListeners(ctx, conn, messages.Subjects(b.Org))
	if !n.Passed(err, seeServerLog) {
		return
	}
	if listeners > 1 || listeners == 1 && !streamExists {
		n.Add(Problem, streams.ErrOtherDomain.Error()+", so withheld rows would stay there",
			"Set nats.domain to the JetStream domain of the node's broker, and delete any DATACALL_ streams on the leaf node.")
	}
}

// checkReading finds an account that cannot read back its events and pages, as it must after a restore.
func (b NATS) checkReading(ctx context.Context, n *Notes, conn *nats.Conn, out jetstream.Stream) {
	subjects := messages.Subjects(b.Org)
	ctx, cancel := context.WithTimeout(ctx, areaTimeout/4)
	defer cancel()
	_, eventErr := b.Connection.NextEvent(ctx, conn, subjects, math.MaxInt64)
	_, pageErr := out.GetLastMsgForSubject(ctx, subjects.Probe())
	n.expect("the worker can read its out stream, as it must after a restore",
		expectation{errors.Is(eventErr, jetstream.ErrMsgNotFound) && errors.Is(pageErr, jetstream.ErrMsgNotFound), Warning,
			streams.ErrUnreadable.Error() + ", so after a restore or a failover it could not take back its later decisions",
			fmt.Sprintf("Ask the broker's operator to add the entries that `datacall node carriers add %s` prints.", b.Org)})
}

// checkStreams returns the out stream, if it can be seen.
func (b NATS) checkStreams(ctx context.Context, n *Notes, js jetstream.JetStream) jetstream.Stream {
	subjects := messages.Subjects(b.Org)
	enrol := fmt.Sprintf("`datacall node carriers add %s`", b.Org)
	out, err := js.Stream(ctx, subjects.OutStream())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		n.Add(Warning, "the stream "+subjects.OutStream()+" does not exist yet",
			"The node creates it with "+enrol+". A worker does too, if its account may.")
		return nil
	} else if err != nil {
		n.Add(Problem, fmt.Sprintf("cannot see the stream %s: %v", subjects.OutStream(), err),
			"Check org and nats.domain, that JetStream is on, and that this account has the imports that "+enrol+" prints.")
		return nil
	}
	checkStream(n, out.CachedInfo(), subjects.AllOut(), jetstream.LimitsPolicy, enrol)

	consumer, err := js.Consumer(ctx, subjects.InStream(), messages.WorkerConsumer)
	if err != nil {
		n.Add(Problem, fmt.Sprintf("cannot use the consumer of %s: %v", subjects.InStream(), err), "The node creates it with "+enrol+".")
		return out
	}
	config := consumer.CachedInfo().Config
	remake := "The node deletes the consumer, and runs " + enrol + "."
	n.expect("the workers' consumer delivers each call until it is recorded",
		expectation{config.MaxDeliver < 0, Problem,
			fmt.Sprintf("the consumer gives a call up after %d deliveries, which an outage can use up", config.MaxDeliver), remake},
		expectation{config.AckPolicy == jetstream.AckExplicitPolicy, Problem,
			"the consumer does not wait for each message to be acknowledged", remake},
		expectation{config.AckWait >= streams.AckWait, Warning,
			fmt.Sprintf("the consumer delivers again after only %s", config.AckWait), remake})

	// Across a leaf node, a request that the account may not make gets no answer at all.
	ctx, cancel := context.WithTimeout(ctx, areaTimeout/10)
	defer cancel()
	if in, err := js.Stream(ctx, subjects.InStream()); err == nil {
		checkStream(n, in.CachedInfo(), subjects.AllIn(), jetstream.WorkQueuePolicy, enrol)
	} else {
		n.Add(Unchecked, "the settings of "+subjects.InStream()+", which a carrier's account may not read",
			"Run doctor with the node's nats.url to see them.")
	}
	return out
}

func checkStream(n *Notes, info *jetstream.StreamInfo, subject string, retention jetstream.RetentionPolicy, enrol string) {
	config, used := info.Config, humanize.IBytes(info.State.Bytes)
	its := config.Name + " "
	reset := "The node resets it with " + enrol + "."
	remake := "The node deletes the stream, and runs " + enrol + "; workers then send open results again."
	clustered := info.Cluster != nil && info.Cluster.Name != ""
	n.expect(its+"drops nothing unread, and holds "+used,
		expectation{slices.Contains(config.Subjects, subject), Problem, its + "does not take " + subject, reset},
		expectation{config.Discard == jetstream.DiscardNew, Problem, its + "deletes unread messages when it is full", reset},
		expectation{config.MaxAge == 0, Problem, its + "deletes messages after " + config.MaxAge.String() + ", read or not", reset},
		expectation{config.MaxMsgsPerSubject <= 0, Problem, its + "keeps only the last messages of each subject", reset},
		expectation{config.MaxMsgSize <= 0 || config.MaxMsgSize >= neededPayload, Problem,
			its + "refuses messages of a full page's size", reset},
		expectation{config.Storage == jetstream.FileStorage, Problem, its + "is kept in memory, and lost at a restart", remake},
		expectation{config.Retention == retention, Problem,
			fmt.Sprintf("%shas %s retention, and needs %s", its, config.Retention, retention), remake},
		expectation{!config.DenyPurge, Problem, its + "refuses purges, so a withheld result would stay on it", remake},
		expectation{!clustered || config.Replicas >= 3, Warning, its + "is on a cluster, with fewer than three replicas",
			"The node adds --replicas 3 to " + enrol + "."},
		expectation{config.MaxBytes <= 0 || float64(info.State.Bytes) < nearlyFull*float64(config.MaxBytes), Warning,
			fmt.Sprintf("%sholds %s of its %s", its, used, humanize.IBytes(uint64(config.MaxBytes))),
			"The node closes finished calls, or adds --max-bytes to " + enrol + "."})
}
