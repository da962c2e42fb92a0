package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/books"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/worker/model"
)

// finding is one plain line beside the decision. Viewers see it, so it has counts and no value from the data.
type finding struct {
	Tone tone
	Text string
	// Section is the id of the part of the page that has the details.
	Section string
}

var toneOrder = []tone{toneBad, toneWaiting, toneWorking, toneQuiet, toneGood}

// Findings sum up a result, the gravest first.
func (p *callPage) Findings() []finding {
	if p.Run == nil || p.Run.Digest == "" {
		return nil
	}
	found := []finding{
		p.formFinding(), disclosureFinding(p.Run.Disclosure), booksFinding(p.Run.Books), coverageFinding(p.Run), p.changeFinding(),
	}
	if allowed := p.Run.Allowed; len(allowed) > 0 {
		found = append(found, finding{toneWaiting, "It read what you otherwise withhold: " + strings.Join(allowed, ", ") + ".", "result"})
	}
	if len(p.Run.Loads.Late)+len(p.Run.Loads.Held) > 0 {
		found = append(found, finding{toneWaiting, "A feed of its tables was late, or had a run on hold.", "result"})
	}
	found = slices.DeleteFunc(found, func(f finding) bool { return f.Text == "" })
	slices.SortStableFunc(found, func(a, b finding) int { return slices.Index(toneOrder, a.Tone) - slices.Index(toneOrder, b.Tone) })
	return found
}

func (p *callPage) formFinding() finding {
	switch {
	case p.State != messages.StateHeld || p.Call.Record == nil:
	case p.misfitsForm():
		return finding{toneBad, "It does not fit the requester's form, so it cannot be filed.", "filing"}
	case p.Call.Record.Form != nil:
		return finding{toneGood, "It fits the requester's form.", "filing"}
	}
	return finding{}
}

func disclosureFinding(measured *findings.Disclosure) finding {
	const section = "disclosure"
	switch {
	case measured == nil:
		return finding{}
	case measured.Verdict == findings.Cleared && len(measured.ByRecord) > 0:
		const text = "At least %d records stand behind every figure, but they may be one policyholder's."
		return finding{toneWaiting, fmt.Sprintf(text, measured.Subjects), section}
	case measured.Verdict == findings.Cleared:
		return finding{toneGood, fmt.Sprintf("At least %d policyholders stand behind every figure.", measured.Subjects), section}
	case measured.Verdict == findings.RowLevel:
		return finding{toneBad, "It shows single records.", section}
	case measured.Verdict == findings.Unchecked:
		return finding{toneWaiting, "Whether it shows a single policyholder was not checked.", section}
	case measured.Blanked > 0:
		blanked := counted(int64(measured.Blanked), "figure")
		return finding{toneWaiting, "Some cells could point to a policyholder, so " + blanked + " had to be blanked.", section}
	case measured.Short == 0:
		return finding{toneBad, "Some cells could point to a single policyholder.", section}
	}
	return finding{toneBad, counted(int64(measured.Short), "cell") + " could point to a single policyholder.", section}
}

func coverageFinding(run *model.Run) finding {
	const section = "months"
	coverage := run.Coverage
	if coverage.Invalid > 0 {
		return finding{toneBad, "It counts " + counted(coverage.Invalid, "record") + " that your own checks reject.", "result"}
	}
	missing := map[string]bool{}
	var reach []string
	for _, period := range coverage.Periods {
		if period.Empty && len(period.Nil) == 0 {
			return finding{toneBad, "The table " + period.Table + " is empty.", section}
		}
		for _, month := range period.Missing {
			missing[month] = true
		}
		if period.Last != "" {
			reach = append(reach, period.Last)
		}
	}
	switch {
	case len(run.Gaps) > 0:
		return finding{toneBad, "It may lack business: " + run.Gaps[0].String() + ".", "result"}
	case len(missing) > 0:
		return finding{toneWaiting, "A table has no record for " + counted(int64(len(missing)), "month") + ".", section}
	case len(reach) > 0:
		return finding{toneGood, "Its tables have no gap, up to " + monthName(slices.Min(reach)) + ".", section}
	}
	return finding{}
}

func (p *callPage) changeFinding() finding {
	const section = "difference"
	diff := p.changes()
	switch {
	case diff == nil && p.Call.ChangesError != "" && !p.IsEarlierRun():
		return finding{toneWaiting, "It could not be compared with the last answer.", "result"}
	case diff == nil:
		return finding{}
	case diff.Pending:
		return finding{toneWorking, "It is being compared with the last answer.", section}
	case diff.Same:
		return finding{toneGood, "Its figures are those of the last answer.", section}
	case slices.ContainsFunc(diff.Sets, model.SetDiff.Reshaped):
		return finding{toneWaiting, "It has other columns than the last answer.", section}
	}
	var rows int64
	for _, set := range diff.Sets {
		rows += set.Came + set.Went + set.Changed
	}
	return finding{toneQuiet, "It differs from the last answer in " + counted(rows, "row") + ".", section}
}

func booksFinding(standing books.Standing) finding {
	const section = "books"
	all := counted(int64(standing.Agree+standing.Accepted+standing.Differ), "total")
	switch {
	case standing.Status == "":
		return finding{}
	case standing.Status == books.Unchecked:
		return finding{toneQuiet, "It was not checked against the books.", section}
	case standing.Status == books.Differs:
		return finding{toneBad, fmt.Sprintf("Its tables do not tie to the books, on %d of %s.", standing.Differ, all), section}
	case standing.Gaps > 0:
		return finding{toneWaiting, "Its tables tie to the books on " + all + ", and some months have no total.", section}
	case standing.Status == books.Accepted:
		return finding{toneGood, "Its tables tie to the books on " + all + ", with a difference that was accepted.", section}
	}
	return finding{toneGood, "Its tables tie to the books on " + all + ".", section}
}
