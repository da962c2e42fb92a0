package calls_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/calls/policy"
	"github.com/datacall/datacall/worker/calls/results"
	"github.com/datacall/datacall/worker/model"
)

var (
	vic = model.Caller{Name: "vic", Role: model.Viewer}
	ada = model.Caller{Name: "ada", Role: model.Admin}
)

func (c *carrier) change(sql string) {
	c.t.Helper()
	localtest.Exec(c.t, c.db.AdminURL, "SET search_path = openidl_base;"+sql)
}

func (c *carrier) createTable(sql string, request hds.ExposeRequest) {
	c.t.Helper()
	c.change(sql)
	get(hds.Expose(c.t.Context(), c.db.AdminURL, c.db.Setup(), request))(c.t)
}

func (c *carrier) offerPattern(id string, pattern messages.Pattern, params messages.Arguments) {
	c.t.Helper()
	call := &messages.Call{ID: id, Version: 1, Pattern: &pattern, Params: params}
	must(c.t, c.Receive(c.t.Context(), subjects.In(id, messages.InboundCall), messages.Encode(call), messages.CallSignature{}))
}

// holdPattern offers and approves a call, and waits for its result.
func (c *carrier) holdPattern(id string, pattern messages.Pattern, params messages.Arguments) *model.Call {
	c.t.Helper()
	c.offerPattern(id, pattern, params)
	c.pass(id, messages.StateOffered, messages.ActionApprove)
	return c.await(id, messages.StateHeld)
}

// rowsOf returns a listing's rows as CSV, with no header and with spaces between them.
func rowsOf[S any](t *testing.T, listing *results.Listing[S]) string {
	t.Helper()
	defer listing.Close()
	var text strings.Builder
	must(t, listing.Write(t.Context(), &text, tabular.CSV))
	_, rows, _ := strings.Cut(text.String(), "\n")
	return strings.ReplaceAll(strings.TrimSpace(rows), "\n", " ")
}

var lossesByPeril = messages.Pattern{
	Name:    "losses",
	Extract: "SELECT peril, sum(paid) AS paid FROM losses WHERE state = :'state' AND year = :'year' GROUP BY 1",
	Results: []messages.ResultSpec{{Keys: []string{"peril"}}},
}

func (c *carrier) createLosses() {
	c.createTable(`CREATE TABLE losses (state text, year integer, peril text, paid numeric);
		INSERT INTO losses VALUES ('ND', 2024, 'hail', 1000), ('ND', 2024, 'fire', 70), ('FL', 2025, 'wind', 5),
			('ND', 2025, 'hail', 1100), ('ND', 2025, 'theft', 30)`, hds.ExposeRequest{Tables: []string{"losses"}})
}

func TestAReviewShowsWhatChangedSinceTheEarlierAnswer(t *testing.T) {
	c, ctx := newCarrier(t), t.Context()
	c.createLosses()
	diff := func(query model.DiffQuery) string { return rowsOf(t, get(c.Diff(ctx, ann, "nd-2025", query))(t)) }
	first := c.holdPattern("nd-2024", lossesByPeril, messages.Arguments{"state": "ND", "year": "2024"})
	equal(t, "the first answer has changes", first.Changes != nil || first.ChangesError != "", false)
	_, err := c.Diff(ctx, ann, "nd-2024", model.DiffQuery{})
	refused(t, err, "no earlier")
	c.pass("nd-2024", messages.StateHeld, messages.ActionSend)
	c.holdPattern("fl-2023", lossesByPeril, messages.Arguments{"state": "FL", "year": "2023"})
	c.pass("fl-2023", messages.StateHeld, messages.ActionSend)

	changes := c.holdPattern("nd-2025", lossesByPeril, messages.Arguments{"state": "ND", "year": "2025"}).Changes
	equal(t, "the earlier answer", changes.Before.CallID, "nd-2024")
	equal(t, "the largest change", fmt.Sprint(changes.Sets[0].Largest[0]), "{peril=hail paid changed 1000 1100 100 10.00}")
	equal(t, "the diff", diff(model.DiffQuery{}),
		"hail,paid,changed,1000,1100,100,10.00 fire,paid,went,70,,-70,-100.00 theft,paid,came,,30,30,")
	query := model.DiffQuery{Against: "fl-2023", Listing: model.Listing{Limit: 1}}
	equal(t, "the diff with another call", diff(query), "hail,paid,came,,1100,1100,")

	c.change("INSERT INTO losses VALUES ('ND', 2025, 'hail', 4000)")
	stale := c.pass("nd-2025", messages.StateHeld, model.ActionRecheck).StaleChanges
	equal(t, "what it would now be", stale.Sets[0].Largest[0].After, "5100")
	const correction = "hail,paid,changed,1100,5100,4000,363.64"
	equal(t, "the diff with now", diff(model.DiffQuery{Now: true}), correction)

	viewed := get(c.Show(ctx, vic, "nd-2025", 0))(t)
	shown := string(get(json.Marshal([][]model.SetDiff{viewed.Changes.Sets, viewed.StaleChanges.Sets}))(t))
	equal(t, "a viewer sees a value in "+shown, strings.Contains(shown, "hail") || strings.Contains(shown, "percent"), false)
	equal(t, "a viewer's count", viewed.Changes.Sets[0].Came, 1)
	_, err = c.Diff(ctx, vic, "nd-2025", model.DiffQuery{})
	refused(t, err, "reviewer role")

	c.pass("nd-2025", messages.StateHeld, messages.ActionRerun)
	c.await("nd-2025", messages.StateHeld)
	equal(t, "the diff with a replaced run", diff(model.DiffQuery{}), correction)
	equal(t, "the replaced run is kept after a send", c.pass("nd-2025", messages.StateHeld, messages.ActionSend).Runs[0].Kept, false)
	equal(t, "summaries that quote it", localtest.Value[int](t, c.db.WorkerURL, "SELECT count(*) FROM datacall.call_changes"), 0)
}

func TestAJobComparesLargeResultsForAReview(t *testing.T) {
	c := newCarrier(t)
	large := messages.Pattern{
		Extract: "SELECT repeat('x', 1000) || n AS k, n * CASE n WHEN 7 THEN :'by'::integer ELSE 1 END AS v FROM generate_series(1, " +
			"2500) n",
	}
	c.holdPattern("old", large, messages.Arguments{"by": "1"})
	c.pass("old", messages.StateHeld, messages.ActionSend)
	equal(t, "the first look is pending", c.holdPattern("new", large, messages.Arguments{"by": "2"}).Changes.Pending, true)
	c.eventually(func() error {
		changes := c.await("new", messages.StateHeld).Changes
		if changes.Pending {
			return errors.New("it is pending")
		}
		equal(t, "the rows", fmt.Sprint(changes.Sets[0].Changed, changes.Sets[0].Unchanged), "1 2499")
		return nil
	})
}

func TestPolicyHoldsAResultThatMovedTooFar(t *testing.T) {
	c := newCarrierWith(t, policy.Policy{
		Rules: []policy.Rule{
			{Gates: []messages.Action{messages.ActionApprove, messages.ActionSend}, AnyPattern: true},
		},
		MaxChange: new(20.0),
	})
	c.createLosses()
	for _, year := range []string{"2024", "2025"} {
		c.offerPattern("nd-"+year, lossesByPeril, messages.Arguments{"state": "ND", "year": year})
		c.await("nd-"+year, messages.StateSent)
	}
	c.change("INSERT INTO losses VALUES ('ND', 2025, 'hail', 300)")
	c.pass("nd-2025", messages.StateSent, messages.ActionRerun)
	holds := c.await("nd-2025", messages.StateHeld).CurrentRun().Holds
	equal(t, "the holds", fmt.Sprint(holds), "[paid has moved by more than 20% since nd-2025, version 1, run 1]")
}
