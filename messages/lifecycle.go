package messages

import (
	"fmt"
	"slices"
	"strings"
)

// State is where a version of a call, or one of its runs, stands.
type State string

// The states.
const (
	StateDraft      State = "draft"
	StateOffered    State = "offered"
	StateApproved   State = "approved"
	StateRunning    State = "running"
	StateHeld       State = "held"
	StateSent       State = "sent"
	StateReceived   State = "received"
	StateReleased   State = "released"
	StateWithheld   State = "withheld"
	StateClosed     State = "closed"
	StateDeclined   State = "declined"
	StateFailed     State = "failed"
	StateCancelled  State = "cancelled"
	StateExpired    State = "expired"
	StateSuperseded State = "superseded"
)

// States lists every state, in the order of a call's life.
var States = []State{
	StateDraft, StateOffered, StateApproved, StateRunning, StateHeld, StateSent, StateReceived, StateReleased,
	StateWithheld, StateClosed, StateDeclined, StateFailed, StateCancelled, StateExpired, StateSuperseded,
}

// Action is something that happens to a call.
type Action string

// The actions.
const (
	ActionLike      Action = "like"
	ActionUnlike    Action = "unlike"
	ActionConsent   Action = "consent"
	ActionApprove   Action = "approve"
	ActionDecline   Action = "decline"
	ActionStart     Action = "start"
	ActionFinish    Action = "finish"
	ActionFail      Action = "fail"
	ActionStop      Action = "stop"
	ActionLose      Action = "lose"
	ActionReplace   Action = "replace"
	ActionSend      Action = "send"
	ActionRerun     Action = "rerun"
	ActionReceive   Action = "receive"
	ActionRelease   Action = "release"
	ActionWithhold  Action = "withhold"
	ActionClose     Action = "close"
	ActionCancel    Action = "cancel"
	ActionExpire    Action = "expire"
	ActionSupersede Action = "supersede"
)

// Party is who may take an action.
type Party string

// The parties.
const (
	Carrier Party = "carrier"
	Node    Party = "node"
	Worker  Party = "worker"
)

// Transition is one row of the life cycle. An empty To leaves the state as it is.
type Transition struct {
	Action Action
	By     Party
	From   []State
	To     State
}

var (
	beforeSent = []State{StateDraft, StateOffered, StateApproved, StateRunning, StateHeld, StateFailed}
	afterARun  = []State{StateHeld, StateFailed, StateSent, StateReceived, StateReleased, StateWithheld, StateExpired, StateDeclined}
	over       = []State{StateReleased, StateWithheld, StateDeclined, StateFailed, StateCancelled, StateExpired, StateSuperseded}
)

// Transitions is the whole life of a call.
var Transitions = []Transition{
	{ActionApprove, Carrier, []State{StateOffered}, StateApproved},
	{ActionStart, Worker, []State{StateApproved}, StateRunning},
	{ActionFinish, Worker, []State{StateRunning}, StateHeld},
	{ActionFail, Worker, []State{StateRunning}, StateFailed},
	{ActionStop, Carrier, []State{StateApproved, StateRunning}, StateFailed},
	{ActionLose, Worker, []State{StateApproved, StateRunning, StateHeld}, StateFailed},
	{ActionSend, Carrier, []State{StateHeld}, StateSent},
	{ActionReceive, Node, []State{StateSent}, StateReceived},
	{ActionRelease, Carrier, []State{StateReceived}, StateReleased},
	{ActionWithhold, Carrier, []State{StateSent, StateReceived, StateReleased}, StateWithheld},
	{ActionRerun, Carrier, afterARun, StateApproved},
	{ActionReplace, Worker, []State{StateHeld, StateSent, StateReceived, StateReleased}, StateSuperseded},
	{ActionDecline, Carrier, []State{StateDraft, StateOffered, StateHeld, StateFailed}, StateDeclined},
	{ActionLike, Carrier, beforeSent, ""},
	{ActionUnlike, Carrier, beforeSent, ""},
	{ActionConsent, Carrier, beforeSent, ""},
	{ActionCancel, Node, beforeSent, StateCancelled},
	{ActionSupersede, Worker, beforeSent, StateSuperseded},
	{ActionExpire, Worker, beforeSent, StateExpired},
	{ActionClose, Node, over, StateClosed},
}

// After returns the state that action leads to, or an [*OutOfTurnError].
func (s State) After(action Action) (State, error) {
	transition := Transitions[slices.IndexFunc(Transitions, func(t Transition) bool { return t.Action == action })]
	switch {
	case !slices.Contains(transition.From, s):
		return s, &OutOfTurnError{Action: action, By: transition.By, State: s}
	case transition.To == "":
		return s, nil
	}
	return transition.To, nil
}

// Allows reports whether action is possible now.
func (s State) Allows(action Action) bool {
	_, err := s.After(action)
	return err == nil
}

// Actions lists what party can do now.
func (s State) Actions(party Party) []Action {
	actions := []Action{}
	for _, transition := range Transitions {
		if transition.By == party && slices.Contains(transition.From, s) {
			actions = append(actions, transition.Action)
		}
	}
	return actions
}

// OutOfTurnError reports an action that the state does not allow.
type OutOfTurnError struct {
	Action Action
	By     Party
	State  State
}

func (e *OutOfTurnError) Error() string {
	next := fmt.Sprintf("the %s can do nothing from that state", e.By)
	if actions := e.State.Actions(e.By); len(actions) > 0 {
		names := make([]string, len(actions))
		for i, action := range actions {
			names[i] = string(action)
		}
		next = "possible now: " + strings.Join(names, ", ")
	}
	return fmt.Sprintf("cannot %s a call that is %s; %s", e.Action, e.State, next)
}
