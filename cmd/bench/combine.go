package main

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/datacall/datacall/messages"
)

const combinedCarriers = 30

var combinedPattern = &messages.Pattern{Extract: "SELECT", Results: []messages.ResultSpec{{
	Keys: []string{"cell"}, Additive: []string{"claims", "loss", "premium"}, Max: []string{"largest"},
	Ratios: map[string]messages.Ratio{"loss_ratio": {"loss", "premium"}},
}}}

// combine shows the node's memory. Half of each carrier's keys are every carrier's, and half are its own.
func (b *bench) combine() {
	call := &messages.Call{ID: b.nextCall(), Version: 1, Pattern: combinedPattern}
	for carrier := range combinedCarriers {
		b.playCarrier(call, carrier)
	}
	b.compare(fmt.Sprintf("Combine %d carriers of %d rows", combinedCarriers, b.rows),
		contender{name: "datacall node results --combine to CSV", run: func() int64 {
			var lines lineCounter
			peak := b.run(b.datacall("node", "results", call.ID, "--combine", "--format", "csv"), &lines)
			shared := (b.rows + 1) / 2
			agree("combined rows", fmt.Sprint(lines-1), fmt.Sprint(shared+combinedCarriers*(b.rows-shared)))
			return peak
		}})
}

type lineCounter int

func (c *lineCounter) Write(data []byte) (int, error) {
	*c += lineCounter(bytes.Count(data, []byte("\n")))
	return len(data), nil
}

// playCarrier puts a released result on a carrier's stream, as its worker would.
func (b *bench) playCarrier(call *messages.Call, carrier int) {
	org := fmt.Sprint("carrier-", carrier)
	subjects, js := messages.Subjects(org), must(jetstream.New(b.nats))
	check(b.node.Publish(b.ctx, org, call))
	sets, pages := b.carrierRows(carrier)
	for i, page := range pages {
		must(js.Publish(b.ctx, subjects.PagePrefix(call.ID, 1, 1)+strconv.Itoa(i+1), page))
	}
	signer := must(messages.NewSigner(must(must(nkeys.CreateUser()).Seed())))
	signed := signer.Sign(messages.Encode(&messages.Manifest{
		Org: org, CallID: call.ID, Version: 1, Run: 1, Approval: call.ApprovalDigest(), SnapshotAt: time.Now(), Sets: sets,
	}))
	must(
		js.PublishMsg(b.ctx, &nats.Msg{Subject: subjects.Manifest(call.ID, 1, 1), Header: nats.Header(signed.Header()), Data: signed.Body}),
	)
	for i, state := range []messages.State{messages.StateSent, messages.StateReceived, messages.StateReleased} {
		must(js.Publish(b.ctx, subjects.Events(call.ID), messages.Encode(&messages.Event{
			Org: org, CallID: call.ID, Seq: i + 1, Kind: messages.EventState, At: time.Now(),
			Version: 1, Run: 1, State: state, Result: messages.DigestOf(signed.Body),
		})))
	}
}

func (b *bench) carrierRows(carrier int) ([]messages.ResultSet, messages.MemoryPages) {
	var pages messages.MemoryPages
	pager := messages.NewPager(combinedPattern.Results, &pages)
	columns := []messages.Column{{Name: "cell", Type: "text"}}
	for _, name := range []string{"claims", "loss", "premium", "loss_ratio", "largest"} {
		columns = append(columns, messages.Column{Name: name, Type: "numeric"})
	}
	check(pager.BeginSet(columns))
	row := make([][]byte, len(columns))
	for i := range int64(b.rows) {
		row[0] = strconv.AppendInt(append(row[0][:0], 'c'), i*combinedCarriers+i%2*int64(carrier), 10)
		loss := 100 + i%9000 + int64(carrier)
		for place, value := range []int64{1 + i%7, loss, 2 * loss} {
			row[1+place] = strconv.AppendInt(row[1+place][:0], value, 10)
		}
		row[4], row[5] = []byte("0.5000"), row[2]
		check(pager.Row(row))
	}
	return must(pager.Finish()), pages
}
