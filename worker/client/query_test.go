package client

import (
	"testing"
)

func TestOptionsBecomeAQuery(t *testing.T) {
	options := LoadOptions{RunOptions: RunOptions{DryRun: true}, Key: []string{"a,b", "c"}, Read: "{x: y}"}
	const want = "dry_run=true&key=a%2Cb&key=c&read=%7Bx%3A+y%7D"
	if got := queryOf(options).Encode(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
