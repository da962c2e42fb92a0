package worker_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

func withoutBroker(config *worker.Config) { config.NATS.URL = "" }

// loseClearance leaves the ledger as a restore does.
func (c *carrier) loseClearance() {
	localtest.Exec(c.t, c.db.SuperuserURL, `DELETE FROM datacall.clearance; UPDATE datacall.bookmark SET server = 'another'`)
}

func (c *carrier) fileOne(id string) {
	c.t.Helper()
	get(c.api.OpenFiling(c.t.Context(), client.FilingRequest{ID: id, Pattern: messages.Pattern{Extract: "SELECT 7 AS n"}}))(c.t)
	c.pass(id, messages.StateOffered, messages.ActionApprove)
	c.await(id, messages.StateHeld)
	filed := get(c.api.File(c.t.Context(), id, client.FileDecision{Attestor: "An Officer", Format: "csv"}))(c.t)
	var file strings.Builder
	must(c.t, c.api.FilingFile(c.t.Context(), id, filed.Files[0], &file))
	equal(c.t, "the file", file.String(), "n\n7\n")

	viewer := c.as("viewer-of-"+id, client.Viewer)
	refused(c.t, viewer.FilingFile(c.t.Context(), id, filed.Files[0], &file), http.StatusForbidden)
	refused(c.t, viewer.ExportFiling(c.t.Context(), id, &file), http.StatusForbidden)
	_, err := viewer.File(c.t.Context(), id, client.FileDecision{})
	refused(c.t, err, http.StatusForbidden)
}

func TestAWorkerWithoutABrokerIsWellAfterARestore(t *testing.T) {
	t.Parallel()
	c := &carrier{t: t, db: localtest.NewHDS(t)}
	c.config = configFor(c.db)
	c.config.API.Listen = "127.0.0.1:0"
	c.config.Token = get(worker.BootstrapToken(t.Context(), c.config, client.Caller{Name: "admin", Role: client.Admin}, false))(t).Secret
	c.loseClearance()
	c.start(withoutBroker)
	c.fileOne("f")
	eventually(t, func() error {
		if _, metrics := c.fetch("/metrics"); !strings.Contains(metrics, "datacall_ledger_uncompared 0") {
			return fmt.Errorf("the ledger waits to be compared:\n%s", metrics)
		}
		return nil
	})
	_, metrics := c.fetch("/metrics")
	contains(t, metrics, "datacall_ready 1", "datacall_outbox_messages 0")
	equal(t, "a relay waits for a worker", strings.Contains(metrics, `kind="relay"`), false)
}

func TestTheConsoleKeepsAFilingAndTheNodesCallOfItsIDApart(t *testing.T) {
	c := newCarrier(t)
	get(c.api.OpenFiling(t.Context(), client.FilingRequest{ID: "same", Pattern: messages.Pattern{Extract: "SELECT 'ours'"}}))(t)
	c.publish(newCall("same", "SELECT 'theirs'"))
	c.await("node.same", messages.StateOffered)
	v := c.signedIn(client.Reviewer)
	v.press(v.open("/console/calls/node.same").is(http.StatusOK, "theirs"), "approve").is(http.StatusOK, "theirs")
	v.press(v.open("/console/calls/same").is(http.StatusOK, "ours"), "approve").is(http.StatusOK, "ours")
	c.await("same", messages.StateHeld)
	equal(t, "a filing's buttons", v.open("/console/calls/same").is(http.StatusOK).buttons(), "file rerun decline hold")
}

func TestFilingsGoOnWhileTheNodesCallsWaitForTheStream(t *testing.T) {
	c := newCarrier(t)
	c.publish(newCall("theirs", "SELECT 1"))
	c.await("theirs", messages.StateOffered)
	c.stop()
	c.loseClearance()
	c.start(withoutBroker)
	c.fileOne("ours")
	_, metrics := c.fetch("/metrics")
	contains(t, metrics, "datacall_ledger_uncompared 1")
	c.config.API.URL = c.url
	contains(t, diagnose(t, c.config), "this carrier has had a node")
}
