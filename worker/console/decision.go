package console

import (
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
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
}

// MaxReason is the longest reason, in characters.
func (decisionForm) MaxReason() int { return messages.MaxReasonLength }

func (p *callPage) decisions() (forms []decisionForm) {
	digest := p.Call.Digest
	if p.IsEarlierRun() {
		digest = p.Run.Digest
	}
	for _, action := range p.actions() {
		form := decisionForm{actionWording: actionWordings[action], Target: p.shown(), Action: action, Digest: digest, ID: string(action)}
		switch {
		case action == messages.ActionWithhold && p.State == messages.StateReleased:
			form.actionWording = withdrawWording
		case action == messages.ActionSend && p.Call.Run > 1:
			form.TakesNote = true
		}
		form.Stale = form.Gate && p.Run != nil && p.Run.Stale
		forms = append(forms, form)
		if action == messages.ActionRerun && p.canLeaveOut() {
			form.actionWording = leaveOutWording
			form.ID = "leave-out"
			form.LeaveOut = true
			forms = append(forms, form)
		}
	}
	return forms
}

func (p *callPage) canLeaveOut() bool {
	return p.Run != nil && (len(p.Run.LeftOut) > 0 || p.Run.Failure != nil && p.Run.Failure.CanLeaveOut)
}

// actions leaves out what would change nothing. An earlier run has only its own
// final consent left, and must not offer to send a result that it does not show.
func (p *callPage) actions() []messages.Action {
	call := p.Call
	if p.IsEarlierRun() {
		return slices.DeleteFunc([]messages.Action{messages.ActionRelease, messages.ActionWithhold},
			func(action messages.Action) bool { return !p.State.Allows(action) })
	}
	idle := map[messages.Action]bool{
		messages.ActionLike:    call.Liked,
		messages.ActionUnlike:  !call.Liked,
		messages.ActionConsent: call.Consented,
	}
	actions := slices.DeleteFunc(slices.Clone(call.Actions), func(action messages.Action) bool {
		return idle[action] || actionWordings[action].Label == ""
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

func (c *console) decide(v *visit) error {
	id, action := v.request.PathValue("id"), messages.Action(v.request.PathValue("action"))
	// A browser sends each line break as two characters, and counts it as one.
	decision := model.Decision{
		Target: v.target(),
		Digest: messages.Digest(v.text("digest")),
		Reason: strings.ReplaceAll(v.text("reason"), "\r\n", "\n"),
	}
	decision.Note = strings.ReplaceAll(v.text("note"), "\r\n", "\n")
	decision.Stale, decision.LeaveOut = v.text("stale") != "", v.text("leave_out") != ""
	if decision.Version == 0 || actionWordings[action].Gate && decision.Digest == "" {
		return model.Invalid("the form does not say which version and result it is about")
	}
	call, err := c.Calls.Decide(v.ctx, v.by, id, action, decision)
	if err != nil {
		return err
	}
	if action == messages.ActionRerun || decision.Run == call.Run {
		decision.Run = 0
	}
	return v.redirect(linkToCall(id, decision.Target).String())
}
