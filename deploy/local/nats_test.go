package local_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/datacall/datacall/deploy/local"
	"github.com/datacall/datacall/deploy/local/localtest"
)

func connectJetStream(t *testing.T, url string) jetstream.JetStream {
	t.Helper()
	conn, err := nats.Connect(url, nats.NoReconnect())
	must(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	must(t, err)
	return js
}

func TestStreamsAndTheURLOutliveAStop(t *testing.T) {
	dir := t.TempDir()
	first, err := local.StartNATS(local.NATSOptions{Dir: dir})
	must(t, err)
	js := connectJetStream(t, first.URL())
	for n := range 30 {
		_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: fmt.Sprint("s", n), MaxBytes: 1 << 30})
		must(t, err)
	}
	_, err = js.Publish(t.Context(), "s0", []byte("kept"))
	must(t, err)
	if _, err := local.StartNATS(local.NATSOptions{Dir: dir}); !errors.Is(err, local.ErrDirInUse) {
		t.Errorf("a second start: got %v, want ErrDirInUse", err)
	}
	must(t, first.Stop())

	second, err := local.StartNATS(local.NATSOptions{Dir: dir, Port: first.Port()})
	must(t, err)
	defer func() { must(t, second.Stop()) }()
	stream, err := connectJetStream(t, first.URL()).Stream(t.Context(), "s0")
	must(t, err)
	if kept := stream.CachedInfo().State.Msgs; kept != 1 {
		t.Errorf("the stream has %d messages, want 1", kept)
	}
}

func TestNATSNeedsItsPassword(t *testing.T) {
	_, err := nats.Connect(fmt.Sprintf("nats://127.0.0.1:%d", localtest.NewNATS(t).Port()))
	if !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("got %v, want an authorization error", err)
	}
}

func TestNATSSaysWhyItCannotListen(t *testing.T) {
	_, err := local.StartNATS(local.NATSOptions{Dir: t.TempDir(), Port: takenPort(t)})
	wantError(t, err, "listening on port")
}
