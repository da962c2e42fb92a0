package tokens

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestRolesComeFromGroups(t *testing.T) {
	options := DefaultProviderOptions
	options.Viewers, options.Admins = []string{"staff"}, []string{"stewards"}
	for said, want := range map[string]string{
		`{"email": "a@x", "groups": ["staff", "stewards"]}`:              "{a@x admin} <nil>",
		`{"email": "a@x", "groups": "staff"}`:                            "{a@x viewer} <nil>",
		`{"email": "a@x", "groups": {"stewards": true}}`:                 "in no group",
		`{"email": "a@x"}`:                                               "in no group",
		`{"groups": ["staff"]}`:                                          "gave no email",
		`{"email": "a@x", "email_verified": "false", "groups": "staff"}`: "not verified",
	} {
		var told claims
		if err := json.Unmarshal([]byte(said), &told); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintln((&Provider{options: options}).callerOf(told)); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", said, got, want)
		}
	}
}

func TestProviderSettings(t *testing.T) {
	for want, spoil := range map[string]func(*ProviderOptions){
		"<nil>":         func(*ProviderOptions) {},
		"must be https": func(o *ProviderOptions) { o.Issuer = "http://id.example.com" },
		"must end in":   func(o *ProviderOptions) { o.RedirectURL = "https://review.example.com/" },
		"must be set":   func(o *ProviderOptions) { o.ClientID = "" },
		"nobody could":  func(o *ProviderOptions) { o.Viewers = nil },
	} {
		options := DefaultProviderOptions
		options.Issuer, options.RedirectURL = "https://id.example.com", "http://localhost:8470/console/sign-in/callback"
		options.ClientID, options.Viewers = "datacall", []string{"staff"}
		spoil(&options)
		if got := fmt.Sprint(options.Check()); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
