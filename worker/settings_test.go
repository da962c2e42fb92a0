package worker

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/datacall/datacall/messages"
)

func TestSettingsComeFromFileThenEnvironment(t *testing.T) {
	dir := t.TempDir()
	write := func(name, content string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	secret := write("secret", "0123: #x\n")
	config := DefaultConfig()
	err := config.LoadFile(
		write("datacall.yaml", "\ufefforg: 0042\r\nlimits: {time: 5m, rows: 7}\r\nnotify: {smtp: {password: !file "+secret+"}}\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	unknown, err := config.LoadEnvironment([]string{
		"DATACALL_LIMITS_ROWS=9", "DATACALL_TOKEN_FILE=" + secret, "DATACALL_ORG=", "DATACALL_NATS_URL=nats://a", "DATACALL_TYPO=1",
		"PATH=/bin", "DATACALL_POLICY_RULES=[{gates: [send]}]",
	})
	got := fmt.Sprintln(config.Org, config.Limits.Time, config.Limits.Rows, config.Limits.Excluded, config.Token,
		config.Notify.SMTP.Password, config.NATS.URL, config.Policy.Rules[0].Gates, unknown, err)
	if want := fmt.Sprintln("0042", 5*time.Minute, 9, 100, "0123: #x", "0123: #x", "nats://a [send] [DATACALL_TYPO] <nil>"); got != want {
		t.Fatalf("got  %swant %s", got, want)
	}
	if err := config.Set("policy.rules", "[{gates: [send], any_patern: true}]"); !strings.Contains(
		fmt.Sprint(err),
		`unknown key "any_patern"`,
	) {
		t.Fatalf("a misspelt key in a list gave %v", err)
	}
}

func TestAnIncludedFileHidesNoFaultAndMovesNoLine(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(secret, []byte("90s\nline two\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"# see !file\norg: a\n---\norg: b\n":                           "one YAML document",
		"token: !file SECRET\n---\norg: b\n":                           "one YAML document",
		"# see !file\n\n\norg: a\n\nogr: b\n":                          `line 6: unknown key "ogr"`,
		"\n\ntoken: !file SECRET # note\n\n# more\n\nogr: b\n":         `line 7: unknown key "ogr"`,
		"token: !file SECRET\n\nlimits: {rows: 1,\n\n  time: never}\n": "line 5: expected a duration",
		"\norg: a\n\ntoken: !file SECRET.missing\n":                    "line 4: open",
	} {
		err := decodeYAML([]byte(strings.ReplaceAll(text, "SECRET", secret)), new(Config))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}

func TestDevAutoOpensGatesForItsOwnDatabaseAlone(t *testing.T) {
	config := Config{DatabaseURL: "postgres://local", DevAuto: messages.DigestOf([]byte("postgres://local"))}
	if len(config.policy().Rules) != 1 {
		t.Error("the gates are closed on the stack's own database")
	}
	config.DatabaseURL = "postgres://production"
	if len(config.policy().Rules) != 0 {
		t.Error("the gates are open on another database")
	}
}

func TestDocsListEverySetting(t *testing.T) {
	page, err := os.ReadFile("../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for key := range new(Config).settings() {
		if !strings.Contains(string(page), "`"+key+"`") {
			t.Errorf("docs/configuration.md lacks %s", key)
		}
	}
}
