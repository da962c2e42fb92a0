package node

import (
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"github.com/datacall/datacall/messages"
)

// NodeUser is the node's own user in the accounts that [Accounts] writes.
const NodeUser = "node"

// User is the carrier's user in those accounts.
func (c Carrier) User() string { return "carrier-" + c.Org }

// NewPassword returns a password of 128 random bits.
func NewPassword() string { return rand.Text() }

// HashPassword is for a password from [NewPassword]. That cannot be guessed, so a slower hash would only slow each connection.
func HashPassword(password string) (string, error) {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	return string(hash), err
}

const accountsHeading = `# Written by ` + "`datacall node accounts`" + ` from the roster. Change the roster, and not this file.
#
# One account for the hosted node, which owns every stream, and one for each carrier.
# A carrier's account has no JetStream of its own, and imports only the subjects that
# a worker needs. So it cannot read another carrier's calls or results, publish in
# another's name, see anyone else's replies, or create streams and consumers.
#
# A password is a bcrypt hash, or else a variable of the server's environment, whose value must start with a letter.

`

// Accounts is the broker's whole accounts file. Where a hash is empty, the password comes from the broker's environment.
func Accounts(nodePasswordHash string, carriers []Carrier) string {
	var exports, imports, accounts strings.Builder
	for _, carrier := range carriers {
		entries := entriesOf(carrier)
		exports.WriteString(indented(entries.nodeExports, 6))
		imports.WriteString(indented(entries.nodeImport, 6))
		accounts.WriteString("\n" + indented(entries.account, 2))
	}
	if nodePasswordHash != "" {
		fmt.Fprintf(&accounts, systemAccount, strconv.Quote(nodePasswordHash))
	}
	return accountsHeading + fmt.Sprintf(`accounts {
  NODE: {
    jetstream: enabled
    users: [{user: %q, password: %s}]
    exports: [
%s    ]
    imports: [
%s    ]
  }
%s}
`, NodeUser, passwordSetting(nodePasswordHash, "NODE"), &exports, &imports, &accounts)
}

// AccountSettings are one carrier's entries, for a broker whose configuration is kept by hand.
func AccountSettings(carrier Carrier) string {
	entries := entriesOf(carrier)
	return "# In accounts.NODE.exports:\n" + entries.nodeExports + "\n# In accounts.NODE.imports:\n" + entries.nodeImport +
		"\n# In accounts:\n" + strings.TrimSuffix(entries.account, "\n")
}

// accountEntries isolate a carrier. Its streams stay in the node's account, and its own account
// imports just the subjects that a worker needs: it can create nothing, and reach no other carrier.
type accountEntries struct{ nodeExports, nodeImport, account string }

func entriesOf(carrier Carrier) accountEntries {
	s := messages.Subjects(carrier.Org)
	name := "CARRIER_" + carrier.Org
	consumer := s.InStream() + "." + messages.WorkerConsumer
	var exports, imports strings.Builder
	for _, service := range []struct{ subject, replies string }{
		{s.AllOut(), ""},
		{s.Ask(messages.AskRoster), ""},
		{s.Ask(messages.AskFetch), ""},
		{"$JS.API.STREAM.INFO." + s.OutStream(), ""},
		{"$JS.API.STREAM.PURGE." + s.OutStream(), ""},
		{"$JS.API.STREAM.MSG.GET." + s.OutStream(), ""},
		{"$JS.API.DIRECT.GET." + s.OutStream() + ".>", ""},
		{"$JS.API.CONSUMER.INFO." + consumer, ""},
		{"$JS.API.CONSUMER.MSG.NEXT." + consumer, ", response_type: stream"},
		{"$JS.ACK." + consumer + ".>", ""},
		{"$JS.ACK.*.*." + consumer + ".>", ""},
	} {
		fmt.Fprintf(&exports, "{service: %q, accounts: [%q]%s}\n", service.subject, name, service.replies)
		fmt.Fprintf(&imports, "    {service: {account: NODE, subject: %q}}\n", service.subject)
	}
	// Unless this subject is taken, the server answers every JetStream request of the account itself, with "not enabled".
	fmt.Fprintf(&imports, "    {service: {account: NODE, subject: %q}, to: \"$JS.API.INFO\"}\n", "$JS.API.STREAM.INFO."+s.OutStream())

	status := s.Ask(messages.AskStatus)
	return accountEntries{
		nodeExports: exports.String(),
		nodeImport:  fmt.Sprintf("{service: {account: %q, subject: %q}}\n", name, status),
		account: fmt.Sprintf(`%q: {
  users: [{user: %q, password: %s}]
  exports: [{service: %q, accounts: [NODE]}]
  imports: [
%s  ]
}
`, name, carrier.User(), passwordSetting(carrier.PasswordHash, name), status, &imports),
	}
}

func passwordSetting(hash, account string) string {
	if hash != "" {
		return strconv.Quote(hash)
	}
	return "$" + strings.ToUpper(strings.ReplaceAll(account, "-", "_")) + "_PASSWORD"
}

func indented(lines string, spaces int) string {
	var text strings.Builder
	for line := range strings.Lines(lines) {
		text.WriteString(strings.Repeat(" ", spaces) + line)
	}
	return text.String()
}
