package console

import (
	"fmt"
	"testing"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/client"
)

func TestHiddenCharactersAreMarked(t *testing.T) {
	for _, hidden := range "\x00\x1b\r\x7f\u0085\u00a0\u00ad\u200b\u200f\u2028\u202e\u2066\u3164\ufe0f\ufeff\U000e0041" {
		want := fmt.Sprintf(`&lt;<mark class="hidden-character">%U</mark>&#34;`, hidden)
		if got := visible("<" + string(hidden) + `"`); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := visible("Zoë\t東京 שלום\r\n"); got != "Zoë\t東京 שלום\n" {
		t.Errorf("ordinary text became %q", got)
	}
}

func TestHighlightingKeepsLineNumbers(t *testing.T) {
	got := fmt.Sprintf("%q", highlightSQL("\n/* <a>\r\nb */ x\n"))
	if want := `["" "<span class=\"comment\">/* &lt;a&gt;</span>" "<span class=\"comment\">b */</span> x"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestARemovedCommentIsNoDiffHeader(t *testing.T) {
	got := fmt.Sprint(highlightDiff("--- approved\n+++ offered\n@@ -1 +1 @@\n--- old\n+++ new\n"))
	if want := "[{hunk @@ -1 +1 @@} {removed --- old} {added +++ new}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheWholeLifeCycleIsWorded(t *testing.T) {
	for _, state := range messages.States {
		if stateWordings[state].Meaning == "" {
			t.Errorf("the state %s has no wording", state)
		}
	}
	keeping := []messages.Transition{{Action: client.ActionHold, By: messages.Carrier}, {Action: client.ActionUnhold, By: messages.Carrier}}
	for _, step := range append(keeping, messages.Transitions...) {
		if eventWordings[step.Action] == "" || step.By == messages.Carrier && actionWordings[step.Action].Effect == "" {
			t.Errorf("the action %s has no wording", step.Action)
		}
	}
}
