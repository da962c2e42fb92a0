package calls

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/notify"
)

// needs says what each state that waits for a person asks of them.
var needs = map[messages.State]string{
	messages.StateDraft:    "is a draft, open to like, consent or decline",
	messages.StateOffered:  "waits for approval",
	messages.StateHeld:     "has a result that waits to be sent",
	messages.StateFailed:   "has failed",
	messages.StateReceived: "waits for release",
}

// askForReview is called when v has entered a state that waits for a person.
func (c *call) askForReview(v *version) {
	c.tell(v, "call."+string(v.State), needs[v.State])
}

func (c *call) remind(v *version) {
	c.tell(v, "call.deadline", "is near its deadline, and has not been sent")
}

// tell uses only what the node wrote and how the call stands, so no value from the data can be in it.
func (c *call) tell(v *version, event, news string) {
	reviewers := c.service.config.Options.Reviewers
	if reviewers.Empty() {
		return
	}
	subject := fmt.Sprintf("Data call %s %s", c.id, news)
	var text strings.Builder
	fmt.Fprintf(&text, "%s.\n\n", subject)
	if v.Name != "" {
		fmt.Fprintf(&text, "Name: %s\n", v.Name)
	}
	if v.Requester != "" {
		fmt.Fprintf(&text, "Requester: %s\n", v.Requester)
	}
	fmt.Fprintf(&text, "Version: %d\nState: %s\n", v.Version, v.State)
	summary := v.summary()
	if summary.Stale {
		text.WriteString("Its result is stale.\n")
	}
	if v.Deadline != nil {
		fmt.Fprintf(&text, "Deadline: %s\n", v.Deadline.UTC().Format(time.RFC3339))
	}
	fmt.Fprintf(&text, "\nReview it with: datacall calls show %s\n", c.id)
	data, _ := json.Marshal(summary) // Nothing in it can fail to encode.
	c.service.config.Notifier.Send(c.tx, reviewers, notify.Message{Event: event, Subject: subject, Text: text.String(), Data: data})
}
