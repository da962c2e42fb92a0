package console

import (
	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/model"
)

// tone picks the colour of a badge or a notice.
type tone string

const (
	toneWaiting tone = "waiting"
	toneWorking tone = "working"
	toneGood    tone = "good"
	toneBad     tone = "bad"
	toneQuiet   tone = "quiet"
)

type stateWording struct {
	Tone tone
	// Needs is what a reviewer is asked to do, if anything.
	Needs   string
	Meaning string
}

var stateWordings = map[messages.State]stateWording{
	messages.StateDraft: {
		toneQuiet,
		"Give an opinion",
		"This is a draft with no SQL yet. You can tell the node what you think of it.",
	},
	messages.StateOffered:    {toneWaiting, "Review the SQL", "Nothing runs on your data until someone approves."},
	messages.StateApproved:   {toneWorking, "", "It is approved, and waits for a worker."},
	messages.StateRunning:    {toneWorking, "", "The SQL is running. Nothing has left."},
	messages.StateHeld:       {toneWaiting, "Review the result", "The result is held here. The node has seen none of it."},
	messages.StateSent:       {toneWorking, "", "The result was sent. The node has not yet confirmed receipt."},
	messages.StateReceived:   {toneWaiting, "Release or withhold", "The node has the result, and may not use it until you release it."},
	messages.StateReleased:   {toneGood, "", "The node may use the result in its report."},
	messages.StateWithheld:   {toneQuiet, "", "The node may not use the result."},
	messages.StateClosed:     {toneQuiet, "", "The node has closed this call."},
	messages.StateDeclined:   {toneQuiet, "", "It was declined."},
	messages.StateFailed:     {toneBad, "Look into the failure", "The run failed. The node was told only that."},
	messages.StateCancelled:  {toneQuiet, "", "The node cancelled it."},
	messages.StateExpired:    {toneBad, "", "It expired before its result was sent."},
	messages.StateSuperseded: {toneQuiet, "", "A newer version or run took its place."},
}

// actionWording says what a button does, before it is pressed.
type actionWording struct {
	Label, Effect, Confirm string
	// Gate marks the step that takes a call forward, and Aside one that changes no state.
	Gate, Aside bool
	// Reason labels the field for one, if the action takes it.
	Reason      string
	NeedsReason bool
}

const cannotRecall = "What the node has read cannot be recalled."

var actionWordings = map[messages.Action]actionWording{
	messages.ActionApprove: {
		Label:   "Approve",
		Confirm: "Approve and run",
		Gate:    true,
		Effect: "The SQL on this page runs on your data, with these parameters. Its result is held for review, unless your policy " +
			"sends it.",
	},
	messages.ActionSend: {
		Label: "Send", Confirm: "Send this result", Gate: true,
		Effect: "Every row of this result leaves for the node. " + cannotRecall,
	},
	messages.ActionRelease: {
		Label: "Release", Confirm: "Release this result", Gate: true,
		Effect: "This is your final consent: the node may use this result in its report.",
	},
	messages.ActionWithhold: {
		Label: "Withhold", Confirm: "Withhold this result", Reason: "Reason, which the node is told",
		Effect: "The node may not use this result, and its pages are removed from the stream. " + cannotRecall,
	},
	messages.ActionDecline: {
		Label: "Decline", Confirm: "Decline this call", Reason: "Reason, which the node is told", NeedsReason: true,
		Effect: "This version ends here.",
	},
	messages.ActionStop: {
		Label: "Stop", Confirm: "Stop this run", Reason: "Note for the audit trail",
		Effect: "The run ends as failed, and is not tried again unless you ask.",
	},
	messages.ActionRerun: {
		Label: "Run again", Confirm: "Run it again", Reason: "Note for the audit trail",
		Effect: "The same SQL runs on the data as it is now. The new result needs its own send and release.",
	},
	messages.ActionLike: {
		Label:   "Like",
		Aside:   true,
		Confirm: "Like this call",
		Effect:  "The node is told that you are interested. It authorizes no SQL.",
	},
	messages.ActionUnlike: {
		Label:   "Unlike",
		Aside:   true,
		Confirm: "Take the like back",
		Effect:  "The node is told that you are no longer interested.",
	},
	messages.ActionConsent: {
		Label:   "Consent",
		Aside:   true,
		Confirm: "Consent to take part",
		Effect:  "The node is told that you mean to take part. It authorizes no SQL.",
	},
	model.ActionRehearse: {
		Label: "Rehearse", Aside: true, Confirm: "Run it on empty tables",
		Effect: "The SQL runs on empty tables, which finds more problems than parsing it does. Read it first. The node is not told.",
	},
	model.ActionRecheck: {
		Label: "Check for changes", Aside: true, Confirm: "Check it now",
		Effect: "If the data has changed, the SQL runs again to see whether the figures would differ. Nothing is sent.",
	},
	model.ActionHold: {
		Label: "Keep our copy", Aside: true, Confirm: "Put a hold on it", Reason: "Note for the audit trail",
		Effect: "Your copy of the results stays, whatever the retention period says.",
	},
	model.ActionUnhold: {
		Label: "Lift the hold", Aside: true, Confirm: "Lift the hold now", Reason: "Note for the audit trail",
		Effect: "Results that only the hold was keeping are deleted at once.",
	},
}

// These are other uses of withhold and rerun.
var (
	withdrawWording = actionWording{
		Label: "Withdraw", Confirm: "Withdraw this result", Reason: "Reason, which the node is told", NeedsReason: true,
		Effect: "The node may no longer use this result, and its pages are removed from the stream. " + cannotRecall,
	}
	leaveOutWording = actionWording{
		Label: "Run without these records", Confirm: "Leave them out and run", Reason: "Note for the audit trail",
		Effect: "Exactly the records on this page are left out, although nothing is wrong with some. The result says how many.",
	}
)

// eventWordings name the entries of an audit trail.
var eventWordings = map[messages.Action]string{
	"offer": "Offered", "delete": "Rows deleted", "resend": "Sent again", "oversized": "Too large to send",
	messages.ActionLike: "Liked", messages.ActionUnlike: "Like taken back", messages.ActionConsent: "Consented",
	messages.ActionApprove: "Approved", messages.ActionDecline: "Declined", messages.ActionRerun: "Asked to run again",
	messages.ActionStart: "Run started", messages.ActionFinish: "Result held", messages.ActionFail: "Run failed",
	messages.ActionSend: "Sent", messages.ActionReceive: "Receipt confirmed",
	messages.ActionRelease: "Released", messages.ActionWithhold: "Withheld", messages.ActionClose: "Closed",
	messages.ActionCancel: "Cancelled", messages.ActionExpire: "Expired", messages.ActionSupersede: "Superseded",
	messages.ActionStop: "Run stopped", messages.ActionLose: "Run lost in a restore", messages.ActionReplace: "Result replaced",
	model.EntryRecover: "Recovered from the stream", model.EntryVoid: "Set aside after a restore", model.EntryDoubt: "Put in doubt",
	model.EntryPause: "Publishing paused", model.EntryResume: "Publishing resumed",
	model.ActionHold: "Hold placed", model.ActionUnhold: "Hold lifted",
	model.ActionRehearse: "Rehearsal asked for", model.EntryStale: "Found stale", model.EntryCurrent: "Found no longer stale",
	model.EntryRemark: "Remark on a decision already made", model.EntryExplain: "Records behind a figure seen",
	model.EntryDisclosureHold: "Policy stopped for what it discloses", model.EntryBooks: "Set beside the books again",
}

// status is a state as a page shows it.
type status struct {
	Label string
	stateWording
}

func statusOfCall(state messages.State, isFiling bool) status {
	if own, differs := filingStatuses[state]; differs && isFiling {
		return own
	}
	return status{string(state), stateWordings[state]}
}

// A filing has no node, so these take the place of the wordings that name one.
var (
	filingStatuses = map[messages.State]status{
		messages.StateHeld:     {"held", stateWording{toneWaiting, "Review and file", "The result is held here, and has not been filed."}},
		messages.StateSent:     {"filed", stateWording{toneWorking, "Record the receipt", "Hand the file in, and record the receipt."}},
		messages.StateReceived: {"acknowledged", stateWording{toneGood, "", "It is filed, and its receipt is recorded."}},
		messages.StateWithheld: {"withdrawn", stateWording{toneQuiet, "", "What was filed has been withdrawn."}},
		messages.StateClosed:   {"closed", stateWording{toneQuiet, "", "This filing is closed. All that was filed is kept."}},
		messages.StateFailed:   {"failed", stateWording{toneBad, "Look into the failure", "The run failed."}},
	}
	filingActionWordings = map[messages.Action]actionWording{
		messages.ActionApprove: {
			Label: "Approve", Confirm: "Approve and run", Gate: true,
			Effect: "The SQL on this page runs on your data, with these parameters. Its result is held for review.",
		},
		model.ActionFile: {
			Label: "File", Confirm: "File this result", Gate: true,
			Effect: "The file is made final, and kept for good. You then download it and hand it in.",
		},
		model.ActionReceipt: {
			Label: "Record the receipt", Confirm: "Record this receipt", Gate: true,
			Effect: "The requester's acknowledgement is kept with the filing.",
		},
		messages.ActionWithhold: {
			Label: "Withdraw", Confirm: "Withdraw this filing", Reason: "Reason, for the audit trail", NeedsReason: true,
			Effect: "The trail says that it is withdrawn. You must tell the requester yourself.",
		},
		messages.ActionDecline: {
			Label: "Decline", Confirm: "Decline this filing", Reason: "Reason, for the audit trail", NeedsReason: true,
			Effect: "This version ends here.",
		},
		messages.ActionRerun: {
			Label: "Run again", Confirm: "Run it again", Reason: "Note for the audit trail",
			Effect: "The same SQL runs on the data as it is now. The new result needs to be filed.",
		},
		messages.ActionClose: {
			Label: "Close", Confirm: "Close this filing", Reason: "Note for the audit trail",
			Effect: "It is no longer checked for changes to the data. All that was filed is kept.",
		},
	}
	filingEventWordings = map[messages.Action]string{
		model.EntryOpen: "Opened", messages.ActionSend: "Filed", messages.ActionReceive: "Receipt recorded",
		model.ActionReceipt: "Receipt recorded", messages.ActionWithhold: "Withdrawn", messages.ActionRelease: "Completed",
	}
)

// refusalWordings take the place of refusals that speak of the command line, by their codes.
var refusalWordings = map[string]string{
	"stale": "The result is stale: your data has changed since it was made. Run it again, or go back and say that you know.",
}
