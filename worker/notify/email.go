package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	netmail "net/mail"
	"strings"

	"github.com/wneessen/go-mail"

	"github.com/datacall/datacall/worker/ledger"
)

// SMTP is the mail server.
type SMTP struct {
	Host string `yaml:"host"`
	// Port is 587 by default, or 465 with implicit TLS.
	Port     int    `yaml:"port"`
	From     string `yaml:"from"`
	Username string `yaml:"username"`
	Password string `yaml:"password"`
	// TLS is "starttls" (the default, and required of the server), "implicit" or "none".
	TLS string `yaml:"tls"`
}

func (s SMTP) check() error {
	if s.Host == "" {
		return nil
	}
	if _, err := netmail.ParseAddress(s.From); err != nil {
		return fmt.Errorf("notify.smtp.from must be an email address, not %q", s.From)
	}
	_, err := s.client()
	return err
}

func (s SMTP) client() (*mail.Client, error) {
	var options []mail.Option
	port := 587
	switch s.TLS {
	case "", "starttls":
	case "implicit":
		options = append(options, mail.WithSSL())
		port = 465
	case "none":
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
	default:
		return nil, fmt.Errorf("notify.smtp.tls must be starttls, implicit or none, not %q", s.TLS)
	}
	if s.Username != "" {
		options = append(options, mail.WithSMTPAuth(mail.SMTPAuthAutoDiscover), mail.WithUsername(s.Username),
			mail.WithPassword(s.Password))
	}
	return mail.NewClient(s.Host, append(options, mail.WithPort(cmp.Or(s.Port, port)))...)
}

func (s SMTP) send(ctx context.Context, id, to string, message Message) error {
	email := mail.NewMsg()
	if err := errors.Join(email.From(s.From), email.To(to)); err != nil {
		return ledger.Permanent(err)
	}
	email.SetMessageIDWithValue(id + "@datacall")
	email.Subject(strings.Join(strings.Fields(message.Subject), " "))
	email.SetBodyString(mail.TypeTextPlain, message.Text)
	server, err := s.client()
	if err != nil {
		return err
	}
	err = server.DialAndSendWithContext(ctx, email)
	if refused, ok := errors.AsType[*mail.SendError](err); ok && refused.ErrorCode() >= 500 {
		return ledger.Permanent(err)
	}
	return err
}
