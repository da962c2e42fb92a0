//go:build unix

package faults

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/datacall/datacall/deploy/local/localtest"
)

func TestFrozenWorkerIsReplacedAndFencedOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, localtest.NewHDS(t), localtest.NewNATS(t).URL(), 1)
	frozen := r.startWorker()
	r.publish(slow(1, 2*time.Second))
	r.await(sleeping, 1)
	frozen.freeze()
	r.startWorker()
	eventually(t, func() error { return r.compare(r.calls[0]) })
	frozen.signal(syscall.SIGCONT)
	r.publish(small(2), large(3))
	r.verify()
}

func startCluster(t *testing.T) (servers []*server.Server, urls string) {
	ports := []int{freePort(t), freePort(t), freePort(t)}
	var routes []*url.URL
	for _, port := range ports {
		routes = append(routes, &url.URL{Scheme: "nats", Host: fmt.Sprint("127.0.0.1:", port)})
	}
	for i, port := range ports {
		member := get(server.NewServer(&server.Options{
			ServerName: fmt.Sprint("n", i), Host: "127.0.0.1", Port: -1, JetStream: true, StoreDir: t.TempDir(), NoSigs: true,
			Cluster: server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: port}, Routes: routes,
		}))(t)
		member.Start()
		t.Cleanup(func() {
			member.Shutdown()
			member.WaitForShutdown()
		})
		must(t, unless(member.ReadyForConnections(patience), "%s did not start", member.Name()))
		servers = append(servers, member)
		urls = urls + "," + member.ClientURL()
	}
	return servers, strings.TrimPrefix(urls, ",")
}

func TestClusterLosesItsLeader(t *testing.T) {
	t.Parallel()
	servers, urls := startCluster(t)
	r := newRig(t, localtest.NewHDS(t), urls, 3)
	r.startWorker()
	r.publish(small(1), large(2), slow(3, time.Second))
	r.await(sleeping, 1)

	var leader string
	eventually(t, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		out, err := r.js.Stream(ctx, subjects.OutStream())
		if err != nil {
			return err
		}
		leader = out.CachedInfo().Cluster.Leader
		return unless(leader != "", "the stream has no leader")
	})
	for _, member := range servers {
		if member.Name() == leader {
			member.Shutdown()
		}
	}
	r.publish(small(4), large(5))
	r.verify()
	r.await(`SELECT count(*) FROM datacall.audit WHERE action = 'resend'`, 0)
}
