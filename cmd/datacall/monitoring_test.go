//go:build prometheus

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/datacall/datacall/deploy/local/localtest"
)

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	command := exec.Command("promtool", args...)
	command.Dir, command.Stdin = checkout+"/deploy/prometheus", strings.NewReader(input)
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestEachAlertIsTestedAndHasARunbookEntry(t *testing.T) {
	promtool(t, "", "check", "config", "prometheus.yml")
	promtool(t, "", "test", "rules", "alerts_test.yml")
	tests := readText(t, checkout, "deploy/prometheus/alerts_test.yml")
	manual := readText(t, checkout, "docs/monitoring.md")
	for _, alert := range matches(`alert: (\w+)`, readText(t, checkout, "deploy/prometheus/alerts.yml")) {
		if !strings.Contains(tests, "docs/monitoring.md#"+strings.ToLower(alert)) || !strings.Contains(manual, "\n### "+alert+"\n") {
			t.Errorf("%s needs a test in which it fires, and a heading in the runbook", alert)
		}
	}
}

func httpGet(address string) (string, error) {
	response, err := http.Get(address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

// prometheus is the address of a real server.
type prometheus string

// startPrometheus uses the shipped configuration, with this stack's addresses and a quicker pace.
func (s *composeStack) startPrometheus() prometheus {
	s.write("alerts.yml", readText(s.t, checkout, "deploy/prometheus/alerts.yml"))
	config := s.write(
		"prometheus.yml",
		strings.NewReplacer("worker-1:8470", s.workers["worker-1"], "worker-2:8470", s.workers["worker-2"], "15s", "1s").
			Replace(readText(s.t, checkout, "deploy/prometheus/prometheus.yml")),
	)
	address := loopback(freePort(0))
	s.background(
		exec.Command("prometheus", "--config.file", config, "--web.listen-address", address, "--storage.tsdb.path",
			filepath.Join(s.dir, "tsdb")),
	)
	return prometheus("http://" + address)
}

func (s *composeStack) write(name, content string) string {
	file := filepath.Join(s.dir, name)
	require(s.t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

var grafanaVariables = strings.NewReplacer("$job", "datacall", "$__interval", "10m", "$__rate_interval", "10m", "$__range", "10m")

// answers returns an error unless the query has a value that is a number.
func (p prometheus) answers(query string) error {
	body, err := httpGet(string(p) + "/api/v1/query?" + url.Values{"query": {grafanaVariables.Replace(query)}}.Encode())
	if err != nil || !regexp.MustCompile(`"value":\[[\d.]+,"-?\d`).MatchString(body) {
		time.Sleep(100 * time.Millisecond)
		return errors.Join(err, fmt.Errorf("%s has no data: %s", query, body))
	}
	return nil
}

// work gives every metric something to show.
func (s *composeStack) work() {
	localtest.Exec(s.t, strings.TrimSpace(readText(s.t, s.dir, "secrets/admin/url")),
		`CREATE TABLE openidl_base.offices (code integer PRIMARY KEY, city text)`)
	s.exec("worker-1", "feeds", "apply",
		s.write("offices.yaml", "{name: offices, table: offices, key: [code], threshold: 1, late_after: 1s}"))
	s.await("worker-2", "is applied", "feeds", "run", "offices", "--file", s.write("first.csv", "code,city\n1,Fargo\n2,Minot\nx,Rugby\n"))
	s.await("worker-2", "is held", "feeds", "run", "offices", "--file", s.write("second.csv", "code,city\n1,Mandan\n2,Beulah\n"))
	retried := s.write("retried.sql", `DO $$BEGIN RAISE serialization_failure; END$$; SELECT 1`)
	s.exec("node", "node", "publish", retried, "--id", "retried", "--deadline", "24h")
	s.await("worker-1", "approve done", "calls", "approve", "retried")
}

func TestPrometheusAnswersEveryDashboardQuery(t *testing.T) {
	s := startCompose(t)
	server := s.startPrometheus()
	hasData := func(query string) { require(t, await(t.Context(), func() error { return server.answers(query) })) }
	s.work()
	// A duration shows once a worker's histogram has grown between two scrapes, which among two workers takes three calls.
	for call := 1; call <= 3; call++ {
		s.answerCall(fmt.Sprint("call-", call))
		hasData(fmt.Sprint(`count(datacall_calls{state="released"} == `, call, `) == 2`))
	}

	var dashboard struct {
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}
	require(t, json.Unmarshal([]byte(readText(t, checkout, "deploy/grafana/datacall.json")), &dashboard))
	for _, panel := range dashboard.Panels {
		if panel.Type != "row" && len(panel.Targets) == 0 {
			t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			hasData(target.Expr)
		}
	}
	for _, alert := range []string{"DatacallDeadlineNear", "DatacallFeedLate", "DatacallFeedHeld"} {
		hasData(`count(ALERTS{alertname="` + alert + `"}) == 1`)
	}

	exposed, err := httpGet("http://" + s.workers["worker-1"] + "/metrics")
	require(t, err)
	promtool(t, exposed, "check", "metrics")
	other, err := httpGet("http://" + s.workers["worker-2"] + "/metrics")
	require(t, err)
	names := matches(`# TYPE (datacall_\w+)`, exposed+other)
	manual := readText(t, checkout, "docs/monitoring.md")
	for _, name := range names {
		if !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/monitoring.md does not describe %s", name)
		}
	}
	for _, name := range matches(`\b(datacall_\w+)`, readText(t, checkout, "deploy/prometheus/alerts.yml")) {
		if !slices.Contains(names, name) {
			t.Errorf("an alert uses %s, which no worker has", name)
		}
	}
}
