package notify

import (
	"encoding/json"
	"net/url"
	"strings"
)

// Format is the shape of a webhook's body.
type Format string

// The formats.
const (
	// FormatJSON is the [Message] itself. Slack and Mattermost show its text.
	FormatJSON Format = "json"
	// FormatTeams is an Adaptive Card, as a Teams workflow takes it.
	FormatTeams Format = "teams"
	// FormatGoogleChat is the text alone, since Google Chat refuses fields that it does not know.
	FormatGoogleChat Format = "google_chat"
)

// format defaults by the address only for Google Chat. A Teams workflow's
// address looks like that of any other workflow, which may want the JSON.
func (w Webhook) format() Format {
	if w.Format != "" {
		return w.Format
	}
	address, err := url.Parse(w.URL)
	if err == nil && address.Hostname() == "chat.googleapis.com" {
		return FormatGoogleChat
	}
	return FormatJSON
}

func (f Format) encode(message Message) ([]byte, error) {
	switch f {
	case FormatTeams:
		return json.Marshal(teamsBody(message))
	case FormatGoogleChat:
		// The node writes a call's labels, and in angle brackets they could be a mention or a disguised link.
		return json.Marshal(googleChatMessage{Text: strings.NewReplacer("<", "‹", ">", "›").Replace(message.Text)})
	}
	return json.Marshal(message)
}

type googleChatMessage struct {
	Text string `json:"text"`
}

type teamsMessage struct {
	Type        string            `json:"type"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string       `json:"contentType"`
	Content     adaptiveCard `json:"content"`
}

type adaptiveCard struct {
	Schema  string          `json:"$schema"`
	Type    string          `json:"type"`
	Version string          `json:"version"`
	Body    []richTextBlock `json:"body"`
}

type richTextBlock struct {
	Type    string    `json:"type"`
	Inlines []textRun `json:"inlines"`
}

type textRun struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// teamsBody has a text run for each line. A text block would read the node's labels as Markdown.
func teamsBody(message Message) teamsMessage {
	card := adaptiveCard{Schema: "http://adaptivecards.io/schemas/adaptive-card.json", Type: "AdaptiveCard", Version: "1.2"}
	for line := range strings.Lines(message.Text) {
		line = strings.TrimSpace(line)
		if line != "" {
			card.Body = append(card.Body, richTextBlock{Type: "RichTextBlock", Inlines: []textRun{{Type: "TextRun", Text: line}}})
		}
	}
	attachment := teamsAttachment{ContentType: "application/vnd.microsoft.card.adaptive", Content: card}
	return teamsMessage{Type: "message", Attachments: []teamsAttachment{attachment}}
}
