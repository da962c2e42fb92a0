package node

import (
	"fmt"
	"strings"

	"github.com/datacall/datacall/messages"
)

// AccountSettings is the NATS server configuration that isolates a carrier.
// Its streams stay in the node's account, and its own account imports just
// the subjects that a worker needs: it can create nothing, and reach no other carrier.
func AccountSettings(org string) string {
	s := messages.Subjects(org)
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
		fmt.Fprintf(&exports, "{service: %q, accounts: [\"CARRIER_%s\"]%s}\n", service.subject, org, service.replies)
		fmt.Fprintf(&imports, "    {service: {account: NODE, subject: %q}}\n", service.subject)
	}
	// Unless this subject is taken, the server answers every JetStream request of the account itself, with "not enabled".
	fmt.Fprintf(&imports, "    {service: {account: NODE, subject: %q}, to: \"$JS.API.INFO\"}\n", "$JS.API.STREAM.INFO."+s.OutStream())
	return fmt.Sprintf(`# In accounts.NODE.exports:
%[2]s
# In accounts.NODE.imports:
{service: {account: "CARRIER_%[1]s", subject: %[4]q}}

# In accounts:
"CARRIER_%[1]s": {
  users: [{user: "carrier-%[1]s", password: $CARRIER_%[5]s_PASSWORD}]
  exports: [{service: %[4]q, accounts: [NODE]}]
  imports: [
%[3]s  ]
}`, org, &exports, &imports, s.Ask(messages.AskStatus), strings.ToUpper(strings.ReplaceAll(org, "-", "_")))
}
