//go:build unix

package faults

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/worker"
)

// childVariable makes the test binary a worker.
const childVariable = "FAULTS_WORKER"

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		// These tests mostly wait for leases to run out, so more can run at once than there are cores.
		_ = flag.Set("test.parallel", "6")
		localtest.Main(m)
	}
	if err := workAsChild(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// workAsChild is `datacall worker`, and fails if a goroutine outlives it.
func workAsChild() error {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1) // The test has gone.
	}()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	before := goleak.IgnoreCurrent()
	config := worker.DefaultConfig()
	if _, err := config.LoadEnvironment(os.Environ()); err != nil {
		return err
	}
	w, err := worker.Open(ctx, config, zerolog.New(os.Stderr).With().Timestamp().Logger())
	if err != nil {
		return err
	}
	if err := w.Run(ctx); err != nil {
		return err
	}
	for range 20 {
		err = goleak.Find(before)
		if err == nil {
			break
		}
	}
	return err
}

// process is a worker, which can be started again.
type process struct {
	t       *testing.T
	env     []string
	log     string
	address string
	cmd     *exec.Cmd
	exited  chan struct{}
}

func (r *rig) startWorker(settings ...string) *process {
	p := &process{t: r.t, log: filepath.Join(r.t.TempDir(), "log"), env: append(r.environment(), settings...)}
	r.workers = append(r.workers, p)
	r.t.Cleanup(func() {
		p.kill()
		if r.t.Failed() {
			log, _ := os.ReadFile(p.log)
			r.t.Logf("the end of a worker's log:\n%s", log[max(0, len(log)-6000):])
		}
	})
	p.start()
	return p
}

// start returns once the worker is ready. Like a supervisor, it tries again if the worker exits first.
func (p *process) start() {
	p.t.Helper()
	eventually(p.t, func() error {
		if p.cmd == nil || p.dead() {
			p.launch()
		}
		return p.probe(http.StatusOK)
	})
}

func (p *process) launch() {
	p.address = fmt.Sprint("127.0.0.1:", freePort(p.t))
	log := get(os.OpenFile(p.log, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))(p.t)
	defer log.Close()
	cmd, exited := exec.Command(os.Args[0]), make(chan struct{})
	cmd.Env = append(p.env, childVariable+"=1", "DATACALL_API_LISTEN="+p.address)
	cmd.Stderr = log
	get(cmd.StdinPipe())(p.t)
	must(p.t, cmd.Start())
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
}

func (p *process) dead() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// freeze returns once every thread has stopped. On a busy machine, some go on for a while after the signal is sent.
func (p *process) freeze() {
	p.t.Helper()
	p.signal(syscall.SIGSTOP)
	var status syscall.WaitStatus
	eventually(p.t, func() error {
		_, err := syscall.Wait4(p.cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
		return err
	})
	must(p.t, unless(status.Stopped(), "the worker ended with %v, and did not freeze", status))
}

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

// stop requires a clean exit on SIGTERM.
func (p *process) stop() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	p.awaitExit()
	if !p.cmd.ProcessState.Success() {
		p.t.Fatalf("the worker ended with %v", p.cmd.ProcessState)
	}
}

func (p *process) awaitExit() {
	p.t.Helper()
	eventually(p.t, func() error { return unless(p.dead(), "the worker is still running") })
}

func (p *process) probe(want int) error {
	response, err := http.Get("http://" + p.address + "/readyz")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return unless(response.StatusCode == want, "/readyz is %s %s", response.Status, body)
}

func (p *process) awaitProbe(want int) {
	p.t.Helper()
	eventually(p.t, func() error { return p.probe(want) })
}

// freePort is below the ports that systems hand out, so that no connection takes it while its worker is dead.
func freePort(t *testing.T) (port int) {
	eventually(t, func() error {
		port = 20000 + (os.Getpid()*100+int(portsTried.Add(1)))%12000
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			return err
		}
		return listener.Close()
	})
	return port
}

var portsTried atomic.Int32
