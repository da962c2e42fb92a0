package client

import (
	"os/exec"
	"strings"
	"testing"
)

func TestOptionsBecomeAQuery(t *testing.T) {
	options := LoadOptions{RunOptions: RunOptions{DryRun: true}, Key: []string{"a,b", "c"}, Read: "{x: y}"}
	const want = "dry_run=true&key=a%2Cb&key=c&read=%7Bx%3A+y%7D"
	if got := queryOf(options).Encode(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheClientImportsNoDatabaseDriver(t *testing.T) {
	imports, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(imports), "worker/model") {
		t.Fatalf("cannot list the imports: %v", err)
	}
	if strings.Contains(string(imports), "github.com/jackc") {
		t.Error("the client imports pgx")
	}
}
