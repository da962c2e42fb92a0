package console

import (
	"net/http"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/worker/model"
)

// decisionForm is a button, bound to the version, run and digest on its page.
type decisionForm struct {
	actionWording
	model.Target
	Action messages.Action
	Digest messages.Digest
	// ID tells apart two forms of one action.
	ID string
	// Stale asks the person to say that they mean it.
	Stale     bool
	LeaveOut  bool
	TakesNote bool
	// Withheld are the columns that an approval can allow, and WillFail warns of any other problem.
	Withheld []string
	WillFail bool
}

// MaxReason is the longest reason, in characters.
func (decisionForm) MaxReason() int { return messages.MaxReasonLength }

func (p *callPage) decisions() (forms []decisionForm) {
	digest := p.Call.Digest
	if p.IsEarlierRun() {
		digest = p.Run.Digest
	}
	for _, action := range p.actions() {
		form := decisionForm{actionWording: p.wordingOf(action), Target: p.shown(), Action: action, Digest: digest, ID: string(action)}
		switch action {
		case messages.ActionApprove:
			form.warnOf(p.Call.Rehearsal)
		case messages.ActionSend:
			form.TakesNote = p.Call.Run > 1
		case model.ActionFile:
			form.TakesNote = true
		}
		form.Stale = form.Gate && action != model.ActionReceipt && p.Run != nil && p.Run.Stale
		forms = append(forms, form)
		if action == messages.ActionRerun && p.canLeaveOut() {
			form.actionWording = leaveOutWording
			form.ID = "leave-out"
			form.LeaveOut = true
			forms = append(forms, form)
		}
	}
	slices.SortStableFunc(forms, func(a, b decisionForm) int { return a.rank() - b.rank() })
	return forms
}

// rank puts the step forward first, and what changes no state last.
func (f decisionForm) rank() int {
	switch {
	case f.Gate:
		return 0
	case f.Aside:
		return 2
	}
	return 1
}

// warnOf offers the withheld columns that the SQL needs, and notes any problem that allowing them would not solve.
func (f *decisionForm) warnOf(rehearsal *findings.Rehearsal) {
	const insufficientPrivilege = "42501"
	if rehearsal == nil {
		return
	}
	f.Withheld = slices.Compact(slices.Sorted(slices.Values(rehearsal.WithheldColumns)))
	f.WillFail = slices.ContainsFunc(rehearsal.Problems, func(problem *findings.PatternError) bool {
		return problem.SQLState != insufficientPrivilege || len(f.Withheld) == 0
	})
}

func (p *callPage) wordingOf(action messages.Action) actionWording {
	if wording, differs := filingActionWordings[action]; differs && p.Call.Filing {
		return wording
	}
	if action == messages.ActionWithhold && p.State == messages.StateReleased {
		return withdrawWording
	}
	return actionWordings[action]
}

func (p *callPage) canLeaveOut() bool {
	return p.Run != nil && (len(p.Run.LeftOut) > 0 || p.Run.Failure != nil && p.Run.Failure.CanLeaveOut)
}

// actions leaves out what would change nothing, or be refused. An earlier run has only its own
// final consent left, and must not offer to send a result that it does not show.
func (p *callPage) actions() []messages.Action {
	call := p.Call
	if p.IsEarlierRun() {
		actions := slices.DeleteFunc([]messages.Action{messages.ActionRelease, messages.ActionWithhold}, func(action messages.Action) bool {
			return !p.State.Allows(action) || call.Filing && action == messages.ActionRelease
		})
		if call.Filing && p.State == messages.StateSent {
			actions = append(actions, model.ActionReceipt)
		}
		return actions
	}
	idle := map[messages.Action]bool{
		messages.ActionLike:    call.Liked,
		messages.ActionUnlike:  !call.Liked,
		messages.ActionConsent: call.Consented,
		messages.ActionSend:    call.NeedsOtherSender,
		model.ActionFile:       call.NeedsOtherSender || p.misfitsForm(),
		model.ActionReceipt:    call.State != messages.StateSent,
	}
	actions := slices.DeleteFunc(slices.Clone(call.Actions), func(action messages.Action) bool {
		return idle[action] || p.wordingOf(action).Label == ""
	})
	if call.State == messages.StateOffered {
		actions = append(actions, model.ActionRehearse)
	}
	if p.Run != nil && p.Run.Kept && len(p.Run.Tables) > 0 {
		actions = append(actions, model.ActionRecheck)
	}
	if call.OnHold {
		return append(actions, model.ActionUnhold)
	} else if slices.ContainsFunc(call.Runs, func(run model.Run) bool { return run.Kept }) {
		return append(actions, model.ActionHold)
	}
	return actions
}

var errUnbound = model.Invalid("the form does not say which version and result it is about")

func (c *console) decide(v *visit) error {
	id, action := v.request.PathValue("id"), messages.Action(v.request.PathValue("action"))
	decision := model.Decision{
		Target: v.target(), Digest: messages.Digest(v.text("digest")), Reason: v.lines("reason"), Note: v.lines("note"),
		Stale: v.text("stale") != "", LeaveOut: v.text("leave_out") != "", Allow: v.request.PostForm["allow"],
	}
	if decision.Version == 0 || actionWordings[action].Gate && decision.Digest == "" {
		return errUnbound
	}
	call, err := c.Calls.Decide(v.ctx, v.by, id, action, decision)
	if err != nil {
		return err
	}
	if call.AlreadyBy != "" {
		return c.showTooLate(v, call.AlreadyBy)
	}
	if action == messages.ActionRerun || decision.Run == call.Run {
		decision.Run = 0
	}
	return v.redirect(linkToCall(id, decision.Target).String())
}

func (c *console) showTooLate(v *visit, first string) error {
	page := refusalPage{Detail: first + " had done this already, and that decision stands.", Back: v.formPage().String(), Typed: v.typed()}
	if page.Typed != "" {
		page.Detail += " What you wrote is kept on the timeline, and goes no further."
	}
	return render(c, v, frame{Template: "refusal", Title: "It was already decided", Status: http.StatusConflict}, page)
}
