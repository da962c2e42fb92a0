package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
)

// Webhook is an address that gets each message as a JSON POST.
type Webhook struct {
	URL string `yaml:"url"`
	// Secret, if set, keys the HMAC-SHA256 of the body in Datacall-Signature.
	Secret string `yaml:"secret"`
	// Format is that of Google Chat for an address there, and JSON for any other.
	Format Format `yaml:"format"`
}

// webhookClient follows no redirect, so it reaches only what the configuration names.
var webhookClient = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (w Webhook) check(name string) error {
	if address, err := url.Parse(w.URL); err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return fmt.Errorf("notify.webhooks.%s.url must be an http or https URL", name)
	}
	if !slices.Contains([]Format{FormatJSON, FormatTeams, FormatGoogleChat}, w.format()) {
		return fmt.Errorf("notify.webhooks.%s.format must be json, teams or google_chat", name)
	}
	return nil
}

func (w Webhook) send(ctx context.Context, id string, message Message) error {
	body, err := w.format().encode(message)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", id)
	if w.Secret != "" {
		mac := hmac.New(sha256.New, []byte(w.Secret))
		mac.Write(body)
		request.Header.Set("Datacall-Signature", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	}
	response, err := webhookClient.Do(request)
	if err != nil {
		return errors.Unwrap(err) // The wrapper quotes the URL, which is often a secret.
	}
	defer response.Body.Close()
	if response.StatusCode >= 300 {
		return fmt.Errorf("it answered %s", response.Status)
	}
	return nil
}
