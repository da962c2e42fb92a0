package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec"
	"github.com/datacall/datacall/sqlexec/hds"
)

// maxClockSkew matters because deadlines use the worker's clock, and jobs the server's.
const maxClockSkew = 5 * time.Second

// Postgres is what a worker asks of the database.
type Postgres struct {
	Sandbox sqlexec.Config
	// Connections is the most that one worker opens.
	Connections int
	// NoBroker is true if nats.url is not set.
	NoBroker bool
}

func (p Postgres) setup() hds.Setup {
	s := p.Sandbox
	return hds.Setup{Schemas: s.Schemas, WorkerURL: s.WorkerURL, PatternURL: s.PatternURL, RehearsalURL: s.RehearsalURL}
}

// Check goes as far as the connections that work allow.
func (p Postgres) Check(ctx context.Context, n *Notes) {
	var logins []*login
	for _, l := range []*login{
		{setting: "database_url", url: p.Sandbox.WorkerURL},
		{setting: "pattern_url", url: p.Sandbox.PatternURL},
		{setting: "rehearsal_url", url: p.Sandbox.RehearsalURL},
	} {
		if l.connect(ctx, n) {
			defer l.conn.Close(ctx)
			logins = append(logins, l)
		}
	}
	if len(logins) < 3 {
		n.Add(Unchecked, "the server, the HDS and the roles' privileges", "Run doctor again once all three URLs connect.")
		return
	}
	worker := logins[0]
	pattern := logins[1]
	rehearsal := logins[2]
	sameDatabase := true
	for _, l := range []*login{pattern, rehearsal} {
		if l.database != worker.database {
			n.Add(Problem, l.setting+" reaches another server or database than database_url",
				"Give all three URLs the same host, port and database. A worker refuses to start otherwise.")
			sameDatabase = false
		}
	}
	if !sameDatabase {
		return
	}
	p.checkServer(ctx, n, worker.conn)
	if p.checkHDS(ctx, n, worker.conn) {
		p.checkPrivileges(ctx, n, worker.conn, pattern.conn, rehearsal.conn)
		p.checkLedger(ctx, n, worker.conn)
	}
}

type login struct {
	setting, url string
	conn         *pgx.Conn
	// database tells one database of one server from every other.
	database string
}

func (l *login) connect(ctx context.Context, n *Notes) bool {
	// The parser's message can quote the password.
	config, err := pgx.ParseConfig(l.url)
	if err != nil || l.url == "" {
		n.Add(Problem, l.setting+" is not a libpq URL, or names a file that cannot be read",
			"Write it as postgres://ROLE:PASSWORD@HOST/DATABASE, with special characters percent-encoded.")
		return false
	}
	config.ConnectTimeout, config.DefaultQueryExecMode = areaTimeout/4, pgx.QueryExecModeExec
	l.conn, err = pgx.ConnectConfig(ctx, config)
	if err != nil {
		// pgx tries with TLS and without, and reports each.
		attempts := slices.Compact(strings.Split(err.Error(), "\n\t"))
		n.Add(Problem, l.setting+": "+strings.Join(attempts, "\n"), connectionFix(err))
		return false
	}
	var backend uint32
	err = l.conn.QueryRow(ctx, `SELECT pg_backend_pid(), extract(epoch FROM pg_postmaster_start_time()) || current_database()`).
		Scan(&backend, &l.database)
	if !n.Passed(err, seeServerLog) {
		_ = l.conn.Close(ctx)
		return false
	}
	l.checkTransport(n, backend == l.conn.PgConn().PID())
	return true
}

const seeServerLog = "See the server's log, and run doctor again."

func connectionFix(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch refusal.Code {
		case "28P01":
			return "Correct the password, or run `datacall init`, which creates the role and sets the password in its URL."
		case "28000":
			return "Run `datacall init` if the role does not exist; otherwise allow it in pg_hba.conf, which may require an sslmode."
		case "3D000":
			return "Create the database, and run `datacall init`."
		case "53300":
			return "Raise max_connections, or lower ledger.connections."
		}
		return seeServerLog
	}
	if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); unverified {
		return "Add sslrootcert=FILE with the provider's CA bundle, and use the host name that is in the server's certificate."
	}
	return "Check the host, the port and sslmode, that the server runs, and that no firewall is in the way."
}

func (l *login) checkTransport(n *Notes, direct bool) {
	const fix = "Add sslmode=verify-full to it, with sslrootcert=FILE if the provider has a CA of its own."
	config, socket := l.conn.Config(), l.conn.PgConn().Conn()
	secured, encrypted := socket.(*tls.Conn)
	local := isLocal(socket.RemoteAddr().Network(), socket.RemoteAddr().String())
	verified := config.TLSConfig != nil && (!config.TLSConfig.InsecureSkipVerify || config.TLSConfig.VerifyPeerCertificate != nil)
	route := "on this machine"
	if encrypted && verified {
		route = "over verified TLS"
	}
	n.expect(fmt.Sprintf("%s connects as %s, %s", l.setting, config.User, route),
		expectation{local || encrypted, Warning, l.setting + " crosses the network unencrypted", fix},
		expectation{local || !encrypted || verified, Warning, l.setting + " is encrypted, but does not verify the server", fix},
		expectation{direct, Problem, l.setting + " goes through a connection pooler",
			"Use the server's own address: a worker listens for notifications, and ends backends by their id."})
	if encrypted && verified && l.setting == "database_url" {
		n.certificate("the server's certificate", secured.ConnectionState().PeerCertificates[0])
	}
}

func (p Postgres) checkServer(ctx context.Context, n *Notes, conn *pgx.Conn) {
	var major, connections int
	var standby, durable bool
	var encoding string
	var clock time.Time
	asked := time.Now()
	err := conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000, pg_is_in_recovery(),
		current_setting('fsync')::bool AND current_setting('synchronous_commit') <> 'off', current_setting('server_encoding'),
		current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int, clock_timestamp()`).
		Scan(&major, &standby, &durable, &encoding, &connections, &clock)
	if !n.Passed(err, seeServerLog) {
		return
	}
	skew := max(asked.Sub(clock), time.Until(clock))
	supported := fmt.Sprintf("Use Postgres %d to %d.", hds.OldestPostgres, hds.NewestPostgres)
	n.expect(
		fmt.Sprintf("Postgres %d, with %d connections, of which one worker takes up to %d", major, connections, p.Connections),
		expectation{major >= hds.OldestPostgres, Problem, fmt.Sprintf("Postgres %d is too old", major), supported},
		expectation{major <= hds.NewestPostgres, Warning, fmt.Sprintf("Postgres %d is newer than this datacall knows", major), supported},
		expectation{!standby, Problem, "the server is a read-only standby", "Point the URLs at the primary."},
		expectation{durable, Warning, "a power cut can undo commits, such as the record of a send",
			"Turn fsync and synchronous_commit on."},
		expectation{encoding == "UTF8", Warning, "the database's encoding is " + encoding, "Create it with ENCODING 'UTF8'."},
		expectation{connections >= p.Connections, Warning,
			fmt.Sprintf("one worker can take %d connections, and the server has %d", p.Connections, connections),
			"Raise max_connections, or lower ledger.connections and calls.concurrency."},
		expectation{skew < maxClockSkew, Warning, fmt.Sprintf("the server's clock is %s from this machine's", skew.Round(time.Second)),
			"Run NTP on both."},
	)
}
