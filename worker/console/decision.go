package console

import (
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/client"
)

// decisionForm is a button, bound to the version, run and digest on its page.
type decisionForm struct {
	actionWording
	client.Target
	Action messages.Action
	Digest messages.Digest
}

// MaxReason is the longest reason, in characters.
func (decisionForm) MaxReason() int { return messages.MaxReasonLength }

func (p *callPage) decisions() (forms []decisionForm) {
	digest := p.Call.Digest
	if p.Run != nil {
		digest = p.Run.Digest
	}
	for _, action := range p.actions() {
		forms = append(forms, decisionForm{actionWordings[action], p.shown(), action, digest})
	}
	return forms
}

// actions leaves out what would change nothing. An earlier run has only its own
// final consent left, and must not offer to send a result that it does not show.
func (p *callPage) actions() []messages.Action {
	call := p.Call
	if p.IsEarlierRun() {
		return slices.DeleteFunc([]messages.Action{messages.ActionRelease, messages.ActionWithhold},
			func(action messages.Action) bool { return !p.State.Allows(action) })
	}
	idle := map[messages.Action]bool{messages.ActionLike: call.Liked, messages.ActionUnlike: !call.Liked, messages.ActionConsent: call.Consented}
	actions := slices.DeleteFunc(slices.Clone(call.Actions), func(action messages.Action) bool { return idle[action] })
	if call.State == messages.StateOffered {
		actions = append(actions, client.ActionRehearse)
	}
	if call.OnHold {
		return append(actions, client.ActionUnhold)
	} else if slices.ContainsFunc(call.Runs, func(run client.Run) bool { return run.Kept }) {
		return append(actions, client.ActionHold)
	}
	return actions
}

func (c *console) decide(v *visit) error {
	id, action := v.request.PathValue("id"), messages.Action(v.request.PathValue("action"))
	// A browser sends each line break as two characters, and counts it as one.
	decision := client.Decision{Target: v.target(), Digest: messages.Digest(v.text("digest")), Reason: strings.ReplaceAll(v.text("reason"), "\r\n", "\n")}
	if decision.Version == 0 || actionWordings[action].Gate && decision.Digest == "" {
		return client.Invalid("the form does not say which version and result it is about")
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
