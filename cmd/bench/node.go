package main

import (
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/node"
)

func (b *bench) nextCall() string { return fmt.Sprint("call-", b.calls.Add(1)) }

// watchManifests serves every answer from one subscription, since one each would cost more than a small call's SQL.
func (b *bench) watchManifests() {
	must(b.nats.Subscribe(messages.Subjects(b.org).Manifest("*", 1, 1), func(manifest *nats.Msg) {
		if arrived, awaited := b.awaited.LoadAndDelete(manifest.Subject); awaited {
			close(arrived.(chan struct{}))
		}
	}))
	check(b.nats.Flush())
}

// answer publishes a call, and returns once its manifest, which follows the last stored page, has reached the broker.
func (b *bench) answer(id string, pattern *messages.Pattern, arguments messages.Arguments) {
	arrived := make(chan struct{})
	b.awaited.Store(messages.Subjects(b.org).Manifest(id, 1, 1), arrived)
	check(b.node.Publish(b.ctx, b.org, &messages.Call{ID: id, Version: 1, Pattern: pattern, Params: arguments}))
	select {
	case <-arrived:
	case <-b.ctx.Done():
		check(b.ctx.Err())
	case <-time.After(10 * time.Minute):
		check(fmt.Errorf("%s was not answered", id))
	}
}

// finish receives a call and has its pages deleted.
func (b *bench) finish(id string) {
	call := node.Published{Org: b.org, CallID: id}
	check(b.node.Confirm(b.ctx, must(b.node.Result(b.ctx, call, time.Minute))))
	b.await(func() error { return b.node.CloseCall(b.ctx, call, messages.DispositionDelete, nil) })
	b.awaitState(id, messages.StateClosed)
}

func (b *bench) awaitState(id string, want messages.State) {
	b.await(func() error {
		call, err := b.api.Call(b.ctx, id, 0)
		if err == nil && call.State != want {
			return fmt.Errorf("%s is %s", id, call.State)
		}
		return err
	})
}
