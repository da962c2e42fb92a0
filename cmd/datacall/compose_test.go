package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"go.yaml.in/yaml/v3"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/worker"
)

const checkout = "../.."

type composeService struct {
	Command     []string
	Environment map[string]string
	Volumes     []string
	Ports       []string
}

// composeStack runs the datacall services of docker-compose.yml as plain
// processes, with its own secrets script and NATS configuration. Only
// addresses and directories differ.
type composeStack struct {
	t        *testing.T
	dir      string
	services map[string]composeService
	// workers are the addresses of the worker services, by name.
	workers map[string]string
	token   string
}

func require(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readText(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require(t, err)
	return string(data)
}

func startCompose(t *testing.T) *composeStack {
	var file struct{ Services map[string]composeService }
	require(t, yaml.Unmarshal([]byte(readText(t, checkout, "docker-compose.yml")), &file))
	s := &composeStack{t: t, dir: t.TempDir(), services: file.Services, workers: map[string]string{}}
	require(t, os.Mkdir(filepath.Join(s.dir, "secrets"), 0o700))
	s.makeSecrets()
	s.startServers()
	s.exec("init", s.services["init"].Command...)
	s.exec("enrol", s.services["enrol"].Command...)
	s.background(s.command("node", s.services["node"].Command...))
	s.token = strings.TrimSpace(s.exec("worker-1", "tokens", "create", "me", "--role", "admin", "--bootstrap"))
	for _, name := range []string{"worker-1", "worker-2"} {
		s.workers[name] = loopback(freePort(0))
		s.background(s.command(name, s.services[name].Command...))
		s.await(name, `"caller"`, "whoami", "--json")
	}
	return s
}

func (s *composeStack) makeSecrets() {
	output, err := exec.Command("sh", checkout+"/deploy/compose/make-secrets.sh", filepath.Join(s.dir, "secrets")).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%v: %s", err, output)
	}
}

// startServers points the secrets' URLs at a Postgres and a NATS of this test's own.
func (s *composeStack) startServers() {
	t, superuser := s.t, localtest.NewPostgres(s.t).SuperuserURL()
	localtest.Exec(t, superuser, "CREATE DATABASE "+s.services["postgres"].Environment["POSTGRES_DB"])
	postgres, err := url.Parse(superuser)
	require(t, err)

	for line := range strings.Lines(readText(t, s.dir, "secrets/broker/env")) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		t.Setenv(name, value)
	}
	options, err := server.ProcessConfigFile(checkout + "/deploy/nats/server.conf")
	require(t, err)
	if !options.SyncAlways {
		t.Fatal("the broker does not sync each message")
	}
	options.Host = "127.0.0.1"
	options.Port = server.RANDOM_PORT
	options.HTTPPort = 0
	options.StoreDir = t.TempDir()
	options.NoSigs = true
	broker, err := server.NewServer(options)
	require(t, err)
	broker.Start()
	t.Cleanup(broker.Shutdown)
	if !broker.ReadyForConnections(time.Minute) {
		t.Fatal("the broker did not start")
	}

	relocate := strings.NewReplacer("@postgres:5432", "@"+postgres.Host, "@nats:4222", "@"+broker.Addr().String(),
		"postgres:"+strings.TrimSpace(readText(t, s.dir, "secrets/admin/password")), postgres.User.String())
	files, err := filepath.Glob(filepath.Join(s.dir, "secrets/*/*url"))
	require(t, err)
	for _, file := range files {
		require(t, os.WriteFile(file, []byte(relocate.Replace(readText(t, file))), 0o600))
	}
}

// command is datacall with a service's environment, which may name only files that the service mounts.
func (s *composeStack) command(name string, args ...string) *exec.Cmd {
	service, command := s.services[name], exec.Command("datacall", args...)
	// The race detector would otherwise pause for a second at each exit.
	command.Env = []string{"DATACALL_TOKEN=" + s.token, "GORACE=atexit_sleep_ms=0"}
	for variable, value := range service.Environment {
		if strings.HasSuffix(variable, "_FILE") {
			if !slices.ContainsFunc(service.Volumes,
				func(volume string) bool { return strings.HasSuffix(volume, ":"+filepath.Dir(value)+":ro") }) {
				s.t.Fatalf("%s does not mount %s", name, value)
			}
			value = filepath.Join(s.dir, value)
		}
		command.Env = append(command.Env, variable+"="+value)
	}
	if address := s.workers[name]; address != "" {
		command.Env = append(command.Env, "DATACALL_API_LISTEN="+address, "DATACALL_API_URL=http://"+address)
	}
	return command
}

func (s *composeStack) try(name string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := s.command(name, args...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil || strings.Contains(stderr.String(), "is not a setting") {
		err = errors.Join(err, fmt.Errorf("%s: datacall %s:\n%s%s", name, strings.Join(args, " "), output, &stderr))
	}
	return string(output), err
}

// exec is `docker compose exec NAME datacall ARGS`.
func (s *composeStack) exec(name string, args ...string) string {
	s.t.Helper()
	output, err := s.try(name, args...)
	require(s.t, err)
	return output
}

// await runs a command until its output has want.
func (s *composeStack) await(name, want string, args ...string) {
	s.t.Helper()
	require(s.t, await(s.t.Context(), func() error {
		output, err := s.try(name, args...)
		if !strings.Contains(output, want) {
			time.Sleep(50 * time.Millisecond)
			return errors.Join(err, fmt.Errorf("%q is not in:\n%s", want, output))
		}
		return nil
	}))
}

// background runs a server until the test ends.
func (s *composeStack) background(command *exec.Cmd) {
	var log bytes.Buffer
	command.Stderr = &log
	require(s.t, command.Start())
	s.t.Cleanup(func() {
		_ = command.Process.Signal(os.Interrupt)
		if err := command.Wait(); err != nil || s.t.Failed() {
			s.t.Errorf("%s ended with %v:\n%.10000s", command, err, &log)
		}
	})
}

// answerCall takes a call to its release, with the two workers taking turns.
func (s *composeStack) answerCall(id string) {
	s.exec("node", "node", "publish", checkout+"/testdata/patterns/premium-by-state.sql", "--id", id, "--param", "state=ND")
	s.await("worker-1", `"state": "offered"`, "calls", "show", id, "--json")
	s.exec("worker-1", "calls", "approve", id)
	s.await("worker-2", `"state": "held"`, "calls", "show", id, "--json")
	s.exec("worker-2", "calls", "send", id)
	s.exec("node", "node", "results", id, "--wait", "60s")
	s.await("worker-1", `"state": "received"`, "calls", "show", id, "--json")
	s.exec("worker-1", "calls", "release", id)
}

func TestComposeStackAnswersACall(t *testing.T) {
	s := startCompose(t)
	s.answerCall("first")
	s.await("worker-2", `"outstanding": 1`, "calls", "refresh", "--json")
	s.await("worker-2", "Problems: 0", "doctor")

	before := readText(t, s.dir, "secrets/broker/env")
	s.makeSecrets()
	if readText(t, s.dir, "secrets/broker/env") != before {
		t.Error("a second start changed the passwords")
	}
	for name, service := range s.services {
		for _, port := range service.Ports {
			if !strings.HasPrefix(port, "127.0.0.1:") {
				t.Errorf("%s publishes %s beyond loopback", name, port)
			}
		}
		for variable := range service.Environment {
			if (strings.Contains(variable, "PASSWORD") || strings.Contains(variable, "URL")) && !strings.HasSuffix(variable, "_FILE") {
				t.Errorf("%s has a fixed secret in %s", name, variable)
			}
		}
	}
}

func TestKubernetesSettingsLoad(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "secret")
	file := filepath.Join(t.TempDir(), "datacall.yaml")
	settings := readText(t, checkout, "deploy/kubernetes/datacall.yaml")
	for _, name := range []string{"database_url", "pattern_url", "rehearsal_url", "nats_url"} {
		settings = strings.ReplaceAll(settings, "/secrets/worker/"+name, secret)
	}
	require(t, errors.Join(os.WriteFile(secret, []byte("from a file\n"), 0o600), os.WriteFile(file, []byte(settings), 0o600)))
	config := worker.DefaultConfig()
	require(t, config.LoadFile(file))
	require(t, config.Require("org", "database_url", "pattern_url", "rehearsal_url", "nats.url", "api.cert", "api.key"))
}
