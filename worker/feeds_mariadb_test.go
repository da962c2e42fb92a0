//go:build mariadb

package worker_test

import (
	"cmp"
	"database/sql"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"testing"

	"github.com/datacall/datacall/worker"
)

// startMariaDB runs a server of the test's own on loopback, with the database crm and its user.
func startMariaDB(t *testing.T, options ...string) (db *sql.DB, url string) {
	// Not t.TempDir, whose path can be too long for a socket.
	dir := get(os.MkdirTemp("", "mariadb"))(t)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	common := []string{
		"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--user=" + get(user.Current())(t).Username,
		"--innodb-log-file-size=8M",
	}
	if output, err := exec.Command("mariadb-install-db", append(common, "--skip-test-db")...).CombinedOutput(); err != nil {
		t.Fatalf("mariadb-install-db: %v\n%s", err, output)
	}
	setup := filepath.Join(dir, "setup.sql")
	must(t, os.WriteFile(setup,
		[]byte("CREATE DATABASE crm;\nCREATE USER feed@'127.0.0.1' IDENTIFIED BY 'p@ss/word';\nGRANT ALL ON crm.* TO feed@'127.0.0.1';\n"),
		0o600))
	free := get(net.Listen("tcp", "127.0.0.1:0"))(t)
	address := free.Addr().(*net.TCPAddr)
	must(t, free.Close())
	program, _ := exec.LookPath("mariadbd") // A plain user's PATH lacks sbin.
	server := exec.Command(cmp.Or(program, "/usr/sbin/mariadbd"),
		append(common, "--bind-address=127.0.0.1", fmt.Sprint("--port=", address.Port),
			"--socket="+filepath.Join(dir, "socket"), "--skip-name-resolve", "--init-file="+setup)...)
	server.Args = append(server.Args, options...)
	server.Env = append(os.Environ(), "TZ=CST6CDT,M3.2.0,M11.1.0")
	must(t, server.Start())
	t.Cleanup(func() {
		must(t, server.Process.Kill())
		_ = server.Wait() // It reports the kill.
	})
	db = get(sql.Open("mysql", fmt.Sprintf("feed:p@ss/word@tcp(%s)/crm?multiStatements=true&sql_mode=''", address)))(t)
	t.Cleanup(func() { db.Close() })
	eventually(t, db.Ping)
	return db, fmt.Sprintf("mariadb://feed:p%%40ss%%2Fword@%s/crm", address)
}

func TestFeedReadsMariaDB(t *testing.T) {
	db, url := startMariaDB(t)
	c := newCarrier(t, connectedTo(url))
	get(db.Exec(`CREATE TABLE agents (agent_no bigint unsigned, name varchar(20) CHARACTER SET latin1, pay decimal(30,9), share float,
			hired date, seen datetime(3), active bit(1), photo blob);
		INSERT INTO agents VALUES (18446744073709551615, 'María', 12345678901234567890.123456789, 12345.67, '2020-01-02',
		'2024-01-02 03:04:05.678', 1, x'00ff'),
			(2, '', NULL, NULL, NULL, NULL, 0, NULL), (3, 'Zero', 0, 0, '0000-00-00', NULL, NULL, NULL), (4, 'N\0L', 0, 0, NULL, NULL,
			NULL, NULL);
		CREATE VIEW current_agents AS SELECT * FROM agents`))(t)
	c.exec(`CREATE TABLE agent (agent_no numeric PRIMARY KEY, name text, pay numeric, share numeric, hired date, seen timestamp,
		active boolean, photo bytea)`)
	const feed = "name: agents\ntable: agent\nkey: agent_no\nthreshold: none\nsource:\n  connection: crm\n  "
	c.defineFeed(feed + "table: current_agents")
	c.wantRejects(c.wantRun(get(c.pull("agents"))(t), "applied 4 2 0 0 2 / 2 0 0"), "3 hired", "4 name contains a NUL")
	want := []string{
		`18446744073709551615,María,12345678901234567890.123456789,12345.67,2020-01-02,"2024-01-02 03:04:05.678",t,"\\x00ff"`,
		`2,"",,,,,f,`,
	}
	c.wantRows(`TABLE agent`, want...)

	get(db.Exec(`CREATE PROCEDURE fails() BEGIN SELECT 2 AS agent_no; SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'gave up'; END;
		CREATE PROCEDURE reports() BEGIN SELECT 2 AS agent_no; SELECT 'it failed' AS outcome; END`))(t)
	for query, reason := range map[string]string{
		"CALL fails()":   "gave up",
		"CALL reports()": "more than one result set",
		"SELECT seq + (SELECT 0 UNION ALL SELECT 1 WHERE seq = 5000) AS agent_no FROM seq_10_to_9000": "more than 1 row",
		"DELETE FROM agents RETURNING agent_no":                                                       "READ ONLY",
		"DROP TABLE agents":                                                                           "READ ONLY",
	} {
		c.defineFeed(feed + "query: " + query)
		refused(t, errorOf(c.pull("agents")), http.StatusServiceUnavailable, reason)
		c.wantRows(`TABLE agent`, want...)
	}
}

func TestFeedReadsMariaDBEncryptedUnlessToldNotTo(t *testing.T) {
	cert, key := selfSigned(t)
	_, url := startMariaDB(t, "--ssl-cert="+cert, "--ssl-key="+key)
	c := newCarrier(t, func(config *worker.Config) {
		config.Feeds.Connections = map[string]string{"usual": url, "clear": url + "?tls=false", "checked": url + "?tls=true"}
	})
	c.exec(`CREATE TABLE link (id int PRIMARY KEY, encrypted boolean)`)
	readFrom := func(connection string) {
		c.defineFeed(`{name: link, table: link, key: id, threshold: none, source: {connection: ` + connection + `, query: "
			SELECT 1 AS id, variable_value <> '' AS encrypted FROM information_schema.session_status WHERE variable_name = 'Ssl_cipher'"}}`)
	}
	for connection, want := range map[string]string{"usual": "1,t", "clear": "1,f"} {
		readFrom(connection)
		get(c.pull("link"))(t)
		c.wantRows(`TABLE link`, want)
	}
	readFrom("checked")
	refused(t, errorOf(c.pull("link")), http.StatusServiceUnavailable, "certificate")
}

// The server's zone has daylight saving. Its clocks showed 01:30 twice on 3 November 2024.
func TestFeedReadsMariaDBTimestampsAsInstants(t *testing.T) {
	db, url := startMariaDB(t)
	get(db.Exec(`CREATE TABLE visits (id int, seen timestamp(3) NULL, place point);
		SET time_zone = '+00:00';
		INSERT INTO visits VALUES (1, '2024-01-02 03:04:05.678', NULL), (2, '2024-11-03 06:30', NULL),
			(3, '2024-11-03 07:30', NULL), (4, NULL, NULL), (5, '0000-00-00', NULL), (6, NULL, point(1, 2));
		CREATE PROCEDURE all_visits() SELECT * FROM visits`))(t)
	c := newCarrier(t, func(config *worker.Config) {
		config.Feeds.Connections = map[string]string{"local": url, "fixed": url + "?time_zone='-06:00'"}
	})
	c.exec(`CREATE TABLE visit (id int PRIMARY KEY, seen timestamptz, place text)`)
	const feed = "name: visits\ntable: visit\nkey: id\nthreshold: none\nreject_threshold: none\nsource: "
	first := `1,"2024-01-02 03:04:05.678+00",`
	for _, source := range []string{"{connection: local, table: visits}", "{connection: fixed, query: CALL all_visits()}"} {
		c.defineFeed(feed + source)
		c.wantRejects(get(c.pull("visits"))(t), "5 seen is a zero date", "6 place has no text")
		c.wantRows(`TABLE visit`, first, `2,"2024-11-03 06:30:00+00",`, `3,"2024-11-03 07:30:00+00",`, "4,,")
	}
	c.defineFeed(feed + "{connection: local, query: CALL all_visits()}")
	refused(t, errorOf(c.pull("visits")), http.StatusServiceUnavailable, "add time_zone=")

	// The query's own dates are still the server's.
	c.defineFeed(feed + `{connection: local, query: "SELECT * FROM visits WHERE DATE(seen) = '2024-01-01' -- note"}`)
	get(c.pull("visits"))(t)
	c.wantRows(`TABLE visit`, first)
}
