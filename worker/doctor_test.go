package worker_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-smtp"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/notify"
)

// diagnose returns doctor's findings, a line each, and checks that each but the good ones has a fix.
func diagnose(t *testing.T, config worker.Config) string {
	t.Helper()
	var lines strings.Builder
	for _, finding := range worker.Doctor(t.Context(), config).Findings {
		equal(t, "a fix for "+finding.Text, finding.Fix != "", finding.Status != "ok")
		fmt.Fprintf(&lines, "%s: %s -> %s\n", finding.Status, finding.Text, finding.Fix)
	}
	return lines.String()
}

func configFor(db *local.Database) worker.Config {
	config := worker.DefaultConfig()
	config.Org = "acme"
	config.DatabaseURL = db.WorkerURL
	config.PatternURL = db.PatternURL
	config.RehearsalURL = db.RehearsalURL
	return config
}

func TestDoctorFindsWhatDriftedOnTheServers(t *testing.T) {
	c := newCarrier(t)
	c.config.API.URL = c.url
	equal(t, "problems of a sound stack", worker.Doctor(t.Context(), c.config).Problems, 0)
	contains(t, diagnose(t, c.config), "ok: patterns can read only what is exposed", "ok: DATACALL_acme_IN drops nothing",
		"knows this token as admin")
	c.stop()

	pattern := get(url.Parse(c.db.PatternURL))(t).User.Username()
	localtest.Exec(t, c.db.SuperuserURL, `GRANT INSERT ON openidl_base.personal_auto_claim TO `+pattern+`;
		GRANT EXECUTE ON FUNCTION lo_create TO PUBLIC;
		CREATE OR REPLACE FUNCTION openidl_ep.hds_version() RETURNS text LANGUAGE sql RETURN '0.9.0'`)
	_, js := c.raw()
	subjects := messages.Subjects("acme")
	get(
		js.UpdateStream(t.Context(),
			jetstream.StreamConfig{Name: subjects.OutStream(), Subjects: []string{subjects.AllOut()}, MaxAge: time.Hour}),
	)(t)
	get(js.UpdateConsumer(t.Context(), subjects.InStream(), jetstream.ConsumerConfig{Durable: messages.WorkerConsumer, MaxDeliver: 3}))(t)
	contains(t, diagnose(t, c.config), "problem: the HDS is at version 0.9.0", "is not safe for outside SQL", "REVOKE",
		"warning: patterns can create and open large objects", "problem: DATACALL_acme_OUT deletes unread messages",
		"problem: DATACALL_acme_OUT deletes messages after 1h", "node carriers add acme",
		"problem: the consumer gives a call up after 3 deliveries", "warning: no answer from the worker")

	c.config.Org = "brisk"
	contains(t, diagnose(t, c.config), `problem: the ledger belongs to the carrier "acme"`,
		"warning: the stream DATACALL_brisk_OUT does not exist")
	if _, err := js.Stream(t.Context(), "DATACALL_brisk_OUT"); err == nil {
		t.Fatal("doctor created a stream")
	}
}

func TestDoctorFindsWrongSettingsAndShowsNoPassword(t *testing.T) {
	t.Parallel()
	contains(t, diagnose(t, worker.DefaultConfig()), "problem: not set: org (DATACALL_ORG), database_url")
	contains(t, diagnose(t, configFor(localtest.NewDatabase(t))), "creates the role", "unchecked: the server")

	db := localtest.NewHDS(t)
	config := configFor(db)
	contains(t, diagnose(t, config), "ok: the HDS is at version")
	equal(t, "ledger tables that doctor made",
		localtest.Value[int](t, db.SuperuserURL, `SELECT count(*) FROM pg_tables WHERE schemaname = 'datacall'`), 0)
	config.Schemas.Patterns = "elsewhere"
	contains(t, diagnose(t, config), "problem: there is no HDS here")
	config.RehearsalURL = localtest.NewHDS(t).RehearsalURL
	contains(t, diagnose(t, config), "problem: rehearsal_url reaches another server or database")

	const secret = "hunter2"
	withSecret := func(address string) string {
		parsed := get(url.Parse(address))(t)
		parsed.User = url.UserPassword(parsed.User.Username(), secret)
		return parsed.String()
	}
	config.DatabaseURL = withSecret(db.WorkerURL)
	config.PatternURL = "postgres://a:" + secret + "%zz@/"
	config.NATS.URL = withSecret(localtest.NewNATS(t).URL())
	config.SigningKey = secret
	config.Feeds.Connections = map[string]string{"good": db.WorkerURL, "refused": withSecret(db.WorkerURL)}
	config.Feeds.Folders = map[string]string{"drop": t.TempDir(), "gone": filepath.Join(t.TempDir(), "gone")}
	findings := diagnose(t, config)
	config.NATS.URL = "nats://a:" + secret + " @["
	findings += diagnose(t, config)
	contains(t, findings, "Correct the password", "problem: pattern_url is not a libpq URL", "Check the user and password in nats.url",
		"not an nkey seed", "nats.url is not a URL")
	contains(t, findings, "ok: feeds.connections.good", "problem: feeds.connections.refused", "ok: feeds.folders.drop",
		"problem: feeds.folders.gone")
	equal(t, "a password in the findings", strings.Contains(findings, secret), false)
}

// expiringCertificate writes a self-signed certificate for 127.0.0.1, and its key.
func expiringCertificate(t *testing.T, left time.Duration) (certFile, keyFile string) {
	private := get(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(left), IPAddresses: []net.IP{{127, 0, 0, 1}},
	}
	write := func(kind string, der []byte) string {
		file := filepath.Join(t.TempDir(), "file.pem")
		must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return file
	}
	return write("CERTIFICATE", get(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))(t)),
		write("PRIVATE KEY", get(x509.MarshalPKCS8PrivateKey(private))(t))
}

func TestDoctorChecksTLS(t *testing.T) {
	t.Parallel()
	cert, key := expiringCertificate(t, 24*time.Hour)
	postgres := localtest.NewPostgres(t)
	config := configFor(get(postgres.CreateHDS(t.Context(), "hds"))(t))
	// The server writes its own copies, since it must own its key.
	for file, name := range map[string]string{cert: "server.crt", key: "server.key"} {
		localtest.Exec(t, postgres.SuperuserURL(),
			fmt.Sprintf(`COPY (SELECT string_to_table('%s', E'\n')) TO PROGRAM 'cat > %s'`, get(os.ReadFile(file))(t), name))
	}
	localtest.Exec(t, postgres.SuperuserURL(), `ALTER SYSTEM SET ssl = on`)
	must(t, postgres.Restart(t.Context()))

	broker := get(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, MaxPayload: 64 << 10, TLSTimeout: patience.Seconds(),
		TLSConfig: get(server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key}))(t),
	}))(t)
	broker.Start()
	t.Cleanup(broker.Shutdown)
	equal(t, "the broker is up", broker.ReadyForConnections(patience), true)

	address, _, _ := strings.Cut(config.DatabaseURL, "?")
	config.DatabaseURL, config.NATS.URL = address+"?sslmode=verify-full", broker.ClientURL()
	config.API.Cert, config.API.Key = expiringCertificate(t, -time.Hour)
	contains(t, diagnose(t, config), "Add sslrootcert=FILE", "Set nats.ca", "problem: api.cert expired on")

	config.DatabaseURL = config.DatabaseURL + "&sslrootcert=" + cert
	config.NATS.CA = cert
	config.API.Key = key
	contains(t, diagnose(t, config), "over verified TLS", "warning: the server's certificate expires on",
		"warning: the broker's certificate expires on", "problem: the broker's max_payload of 64 KiB", "problem: cannot see the stream",
		"a PEM certificate and its own key")
}

func TestDoctorReachesTheMailServer(t *testing.T) {
	t.Parallel()
	listener := get(net.Listen("tcp", "127.0.0.1:0"))(t)
	mail := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return idleMailSession{}, nil }))
	go func() { _ = mail.Serve(listener) }()
	defer mail.Close()
	config := worker.DefaultConfig()
	config.Notify.SMTP = notify.SMTP{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, From: "datacall@example.com"}
	contains(t, diagnose(t, config), "STARTTLS", "under notify.smtp")
	config.Notify.SMTP.TLS = "none"
	contains(t, diagnose(t, config), "ok: 127.0.0.1 takes the connection")
}

// idleMailSession panics if it is given mail.
type idleMailSession struct{ smtp.Session }

func (idleMailSession) Reset()        {}
func (idleMailSession) Logout() error { return nil }

func TestWorkersWithDifferentPoliciesAreReported(t *testing.T) {
	c := newCarrier(t)
	awaitPolicies := func(want int) {
		t.Helper()
		eventually(t, func() error {
			if _, metrics := c.fetch("/metrics"); !strings.Contains(metrics, fmt.Sprintf("\ndatacall_worker_policies %d\n", want)) {
				return fmt.Errorf("the workers do not have %d policies", want)
			}
			return nil
		})
	}
	c.start()
	awaitPolicies(1)
	contains(t, diagnose(t, c.config), "ok: the running workers")

	c.start(gatesOpen)
	awaitPolicies(2)
	contains(t, diagnose(t, c.config), "problem: the running workers have different policies")
	contains(t, c.logs.String(), "workers differ in policy")
}

func TestDoctorChecksBothRolesAndRowSecurity(t *testing.T) {
	t.Parallel()
	db, other := localtest.NewHDS(t), localtest.NewHDS(t)
	localtest.Exec(t, db.AdminURL, `SET search_path = openidl_base;
		CREATE TABLE shown (n int); CREATE TABLE behind (n int); CREATE TABLE unexposed (n int); CREATE VIEW front AS TABLE behind;
		ALTER TABLE shown ENABLE ROW LEVEL SECURITY;
		ALTER TABLE behind ENABLE ROW LEVEL SECURITY;
		ALTER TABLE unexposed ENABLE ROW LEVEL SECURITY`)
	get(hds.Expose(t.Context(), db.AdminURL, db.Setup(), hds.ExposeRequest{Tables: []string{"shown", "behind", "front"}}))(t)
	config := configFor(db)
	contains(t, diagnose(t, config),
		"could hide records: behind, shown ->", `_pattern" SET temp_file_limit`, `_rehearsal" SET temp_file_limit`)

	config.RowFilters = []string{"shown"}
	contains(t, diagnose(t, config), "could hide records: behind ->")

	config.PatternURL, config.RehearsalURL = other.PatternURL, other.RehearsalURL
	contains(t, diagnose(t, config), "problem: pattern_url reaches another server", "problem: rehearsal_url reaches another server")
}
