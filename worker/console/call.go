package console

import (
	"maps"
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/packs"
	"github.com/datacall/datacall/worker/model"
)

type callPage struct {
	Call *model.Call
	// Run is the outcome shown, or nil if the current run has none yet.
	Run *model.Run
	// State is that run's, which for an earlier run is not the call's.
	State messages.State
	// Result is nil if there are no rows, or the caller may not see them.
	Result     *resultSection
	Decisions  []decisionForm
	Audit      *model.Audit
	IsReviewer bool
}

func linkToCall(id string, target model.Target, rest ...string) link {
	return linkTo(append([]string{"calls", id}, rest...)...).with("version", spell(target.Version)).with("run", spell(target.Run))
}

func (v *visit) target() model.Target {
	return model.Target{Version: int(v.number("version")), Run: int(v.number("run"))}
}

func (c *console) showCall(v *visit) error {
	target := v.target()
	// The trail is read first, so that the page is never older than its stamp.
	audit, err := c.Calls.Audit(v.ctx, v.request.PathValue("id"))
	if err != nil {
		return err
	}
	call, err := c.Calls.Show(v.ctx, v.by, v.request.PathValue("id"), target.Version)
	if err != nil {
		return err
	}
	page := &callPage{Call: call, Audit: audit, Run: call.CurrentRun(), State: call.State, IsReviewer: v.by.Has(model.Reviewer)}
	if target.Run != 0 && target.Run != call.Run {
		earlier := slices.IndexFunc(call.Runs, func(run model.Run) bool { return run.Run == target.Run })
		if earlier < 0 {
			return model.NotFound("version %d of call %s has no run %d", call.Version, call.ID, target.Run)
		}
		page.Run, page.State = &call.Runs[earlier], call.Runs[earlier].State
	}
	if page.IsReviewer {
		page.Decisions = page.decisions()
		if page.Run != nil && page.Run.Kept {
			page.Result, err = c.readResult(v, page)
			if err != nil {
				return err
			}
		}
	}

	f := frame{Template: "call", Title: call.ID, Section: "calls"}
	// A rehearsal's report, a run's progress and a comparison are not on the trail, which the stamp follows.
	awaitsReport := page.IsRehearsing() || page.State == messages.StateRunning || call.Changes != nil && call.Changes.Pending
	if !awaitsReport {
		f.Watch, f.Stamp = linkTo("calls", call.ID, "stamp").String(), stampOf(page.Audit)
	}
	if awaitsReport || page.IsWorking() || page.State == messages.StateSent {
		// By number, so that a newer version or run cannot slip in under its reader.
		f.Live = link{linkTo("calls", call.ID).path, v.request.URL.Query()}.
			with("version", spell(call.Version)).with("run", spell(page.shown().Run)).String()
	}
	return render(c, v, f, page)
}

// IsWorking reports a run that has yet to end.
func (p *callPage) IsWorking() bool {
	return p.State == messages.StateApproved || p.State == messages.StateRunning
}

// IsRehearsing reports an offer whose report has yet to come.
func (p *callPage) IsRehearsing() bool {
	return p.State == messages.StateOffered && p.Call.Rehearsal == nil
}

// shown is the version and run that the page is about.
func (p *callPage) shown() model.Target {
	if p.Run != nil {
		return model.Target{Version: p.Call.Version, Run: p.Run.Run}
	}
	return model.Target{Version: p.Call.Version, Run: p.Call.Run}
}

// IsEarlierRun reports that a later run has been started since the one shown.
func (p *callPage) IsEarlierRun() bool { return p.shown().Run != p.Call.Run }

// LatestVersion is the call's newest version.
func (p *callPage) LatestVersion() int { return slices.Max(p.Call.Versions) }

type argument struct {
	Name string
	messages.Param
	// Value is nil for SQL's null.
	Value *string
	Given bool
}

// Arguments are the values that the SQL runs with, defaults included.
func (p *callPage) Arguments() (arguments []argument) {
	byName := map[string]argument{}
	if p.Call.Pattern != nil {
		for name, param := range p.Call.Pattern.Params {
			byName[name] = argument{Name: name, Param: param, Value: param.Default}
		}
	}
	for name, value := range p.Call.Params {
		byName[name] = argument{Name: name, Param: byName[name].Param, Value: &value, Given: true}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		arguments = append(arguments, byName[name])
	}
	return arguments
}

// Rules are those that the rehearsal found, the simpler ones first.
func (p *callPage) Rules() []packs.Rule {
	if p.Call.Rehearsal == nil {
		return nil
	}
	return p.Call.Rehearsal.RuleDefinitions
}

// Status is how the run on the page stands.
func (p *callPage) Status() status { return statusOfCall(p.State, p.Call.Filing) }

// ColumnsRead groups by table the columns that the rehearsal found the SQL to read.
func (p *callPage) ColumnsRead() map[string][]string {
	read := map[string][]string{}
	for _, table := range p.Call.Rehearsal.Tables {
		read[table] = nil
	}
	for _, name := range p.Call.Rehearsal.Columns {
		table, column, _ := strings.Cut(name, ".")
		if !slices.Contains(read[table], column) {
			read[table] = append(read[table], column)
		}
	}
	return read
}

// RehearsalNotes name the page's button in place of the command.
func (p *callPage) RehearsalNotes() (notes []string) {
	for _, note := range p.Call.Rehearsal.Notes {
		isInvitation := strings.Contains(note, rehearseCommand)
		if !isInvitation || p.State == messages.StateOffered {
			notes = append(notes, strings.ReplaceAll(note, rehearseCommand, "Rehearse"))
		}
	}
	return notes
}

const rehearseCommand = "`datacall calls rehearse`"

// ShowsPrecedent is false where the comparison with the version before has said it all.
func (p *callPage) ShowsPrecedent() bool {
	precedent, revision := p.Call.Precedent, p.Call.Revision
	return precedent != nil && (revision == nil || precedent.CallID != p.Call.ID || precedent.Version != revision.Since)
}
