package worker_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/emersion/go-smtp"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/notify"
)

// postbox is an SMTP server and a webhook, each of which turns its first message away.
type postbox struct {
	options     notify.Options
	mail, hooks syncBuffer
	mailTried   atomic.Bool
}

func newPostbox(t *testing.T) *postbox {
	p := new(postbox)
	listener := get(net.Listen("tcp", "127.0.0.1:0"))(t)
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return p, nil }))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })

	var hookTried atomic.Bool
	hook := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		mac := hmac.New(sha256.New, []byte("shared"))
		mac.Write(body)
		if !hookTried.Swap(true) || request.Header.Get("Datacall-Signature") != "sha256="+hex.EncodeToString(mac.Sum(nil)) {
			response.WriteHeader(http.StatusBadGateway)
			return
		}
		fmt.Fprintf(&p.hooks, "%s\n", body)
	}))
	t.Cleanup(hook.Close)
	p.options = notify.Options{
		SMTP:     notify.SMTP{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, From: "datacall@acme.example", TLS: "none"},
		Webhooks: map[string]notify.Webhook{"chat": {URL: hook.URL, Secret: "shared"}},
	}
	return p
}

func (*postbox) Reset()                               {}
func (*postbox) Logout() error                        { return nil }
func (*postbox) Mail(string, *smtp.MailOptions) error { return nil }
func (*postbox) Rcpt(string, *smtp.RcptOptions) error { return nil }

func (p *postbox) Data(message io.Reader) error {
	if !p.mailTried.Swap(true) {
		return &smtp.SMTPError{Code: 451, Message: "try later"}
	}
	text, err := io.ReadAll(message)
	fmt.Fprintf(&p.mail, "%s\n", text)
	return err
}

func awaitText(t *testing.T, buffer *syncBuffer, parts ...string) {
	t.Helper()
	eventually(t, func() error {
		for _, part := range parts {
			if !strings.Contains(buffer.String(), part) {
				return fmt.Errorf("%q is not in:\n%s", part, buffer.String())
			}
		}
		return nil
	})
}

func TestReviewersAreToldWhenACallWaitsOrNearsItsDeadline(t *testing.T) {
	box := newPostbox(t)
	c := newCarrier(t, func(config *worker.Config) {
		config.Notify = box.options
		config.Calls.Reviewers = notify.Recipients{Email: []string{"compliance@acme.example"}, Webhooks: []string{"chat"}}
	})
	call := newCall("c", "SELECT 'SECRET' || 'VALUE'")
	call.Deadline = time.Now().Add(time.Hour)
	c.publish(call)
	awaitText(t, &box.hooks, `"call.deadline"`)
	c.pass("c", messages.StateOffered, messages.ActionApprove)
	c.pass("c", messages.StateHeld, messages.ActionSend)
	c.receive("c")

	awaitText(t, &box.hooks, `"call.offered"`, `"call.held"`, `"call.received"`)
	awaitText(t, &box.mail, "To: <compliance@acme.example>", "c waits for approval", "near its deadline", "waits to be sent",
		"waits for release")
	c.awaitCount(`SELECT count(*) FROM datacall.jobs WHERE kind = 'notify'`, 0)
	equal(t, "webhooks", strings.Count(box.hooks.String(), "\n"), 4)
	equal(t, "a value was in a notification", strings.Contains(box.mail.String()+box.hooks.String(), "SECRETVALUE"), false)
}

func TestChatServicesGetTheBodiesThatTheyDocument(t *testing.T) {
	bodies := map[notify.Format]*syncBuffer{notify.FormatTeams: {}, notify.FormatGoogleChat: {}}
	c := newCarrier(t, func(config *worker.Config) {
		config.Notify.Webhooks = map[string]notify.Webhook{}
		for format, received := range bodies {
			hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
				_, _ = io.Copy(received, request.Body)
			}))
			t.Cleanup(hook.Close)
			config.Notify.Webhooks[string(format)] = notify.Webhook{URL: hook.URL, Format: format}
			config.Calls.Reviewers.Webhooks = append(config.Calls.Reviewers.Webhooks, string(format))
		}
	})
	call := newCall("c", "SELECT 1")
	call.Name = "<users/all>"
	c.publish(call)

	awaitText(t, bodies[notify.FormatTeams],
		`{"type":"message","attachments":[{"contentType":"application/vnd.microsoft.card.adaptive","content":{`,
		`"type":"AdaptiveCard","version":"1.2"`, `{"type":"TextRun","text":"Data call c waits for approval."}`)
	awaitText(t, bodies[notify.FormatGoogleChat], `calls show c\n"}`)
	var chat struct{ Text string }
	strict := json.NewDecoder(strings.NewReader(bodies[notify.FormatGoogleChat].String()))
	strict.DisallowUnknownFields()
	must(t, strict.Decode(&chat))
	contains(t, chat.Text, "waits for approval", "Name: ‹users/all›")

	_, err := notify.New(notify.Options{Webhooks: map[string]notify.Webhook{"chat": {URL: "http://127.0.0.1", Format: "slack"}}})
	contains(t, fmt.Sprint(err), "notify.webhooks.chat.format must be")
}
