// Package notify tells people, by email and webhook, that something needs them.
// Each delivery is a job, so it commits with its cause and is retried.
package notify

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/mail"
	"time"

	"github.com/datacall/datacall/worker/ledger"
)

const (
	jobKind = "notify"
	// attempts spans about six hours at the default retry delay.
	attempts = 17
	timeout  = 30 * time.Second
)

// Options name the servers that notifications can reach.
type Options struct {
	SMTP     SMTP               `yaml:"smtp"`
	Webhooks map[string]Webhook `yaml:"webhooks"`
}

// Recipients are email addresses, and the names of webhooks in [Options].
type Recipients struct {
	Email    []string `yaml:"email" json:"email,omitempty"`
	Webhooks []string `yaml:"webhooks" json:"webhooks,omitempty"`
}

// Empty reports whether there is nobody to tell.
func (r Recipients) Empty() bool { return len(r.Email)+len(r.Webhooks) == 0 }

// Message must hold no value from the data: it leaves the carrier's control.
type Message struct {
	// Event is a stable name, such as "call.held".
	Event   string `json:"event"`
	Subject string `json:"subject"`
	Text    string `json:"text"`
	// Data is JSON for programs. Only webhooks get it.
	Data json.RawMessage `json:"data,omitempty"`
}

type delivery struct {
	Message
	Email   string `json:"email,omitempty"`
	Webhook string `json:"webhook,omitempty"`
}

// Notifier sends messages.
type Notifier struct{ options Options }

// New checks the options.
func New(options Options) (*Notifier, error) {
	err := options.SMTP.check()
	for name, webhook := range options.Webhooks {
		err = errors.Join(err, webhook.check(name))
	}
	return &Notifier{options: options}, err
}

// Check refuses recipients that could not be reached with this configuration.
func (n *Notifier) Check(to Recipients) error {
	for _, address := range to.Email {
		if _, err := mail.ParseAddress(address); err != nil {
			return fmt.Errorf("%q is not an email address", address)
		}
		if n.options.SMTP.Host == "" {
			return errors.New("email needs notify.smtp.host in the worker's configuration")
		}
	}
	for _, name := range to.Webhooks {
		if _, ok := n.options.Webhooks[name]; !ok {
			return fmt.Errorf("there is no webhook %q under notify.webhooks in the worker's configuration", name)
		}
	}
	return nil
}

// Send delivers message to each recipient, at least once, after tx commits.
func (n *Notifier) Send(tx *ledger.Tx, to Recipients, message Message) {
	schedule := func(d delivery) {
		payload, _ := json.Marshal(d) // Data is the only part that could fail, and it is JSON already.
		tx.Schedule(ledger.Task{Kind: jobKind, Key: rand.Text(), Payload: payload})
	}
	for _, address := range to.Email {
		schedule(delivery{Message: message, Email: address})
	}
	for _, name := range to.Webhooks {
		schedule(delivery{Message: message, Webhook: name})
	}
}

// Job delivers what [Notifier.Send] queued.
func (n *Notifier) Job() ledger.Kind {
	return ledger.Kind{Name: jobKind, Concurrency: 4, Attempts: attempts, Grace: 2 * time.Second, Work: n.deliver}
}

func (n *Notifier) deliver(ctx context.Context, job *ledger.Job) error {
	var d delivery
	if err := json.Unmarshal(job.Payload, &d); err != nil {
		return ledger.Permanent(err)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if d.Email != "" {
		return n.options.SMTP.send(ctx, job.Key, d.Email, d.Message)
	}
	webhook, ok := n.options.Webhooks[d.Webhook]
	if !ok {
		return fmt.Errorf("this worker's configuration has no webhook %q", d.Webhook)
	}
	if err := webhook.send(ctx, job.Key, d.Message); err != nil {
		return fmt.Errorf("webhook %s: %w", d.Webhook, err)
	}
	return nil
}
