package messages

import (
	"fmt"
	"regexp"
	"strings"
)

// WorkerConsumer is the durable consumer that a carrier's workers share.
const WorkerConsumer = "worker"

// Inbound is a kind of message from the node to a carrier.
type Inbound string

// The inbound kinds.
const (
	InboundCall   Inbound = "call"
	InboundNotice Inbound = "notice"
)

var idPattern = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// CheckID refuses a call or carrier id that is not safe as one token of a subject.
func CheckID(what, id string) error {
	if !idPattern.MatchString(id) {
		return Refuse(CodeMalformed, "%s %.80q must be 1 to 64 letters, digits, '_' or '-'", what, id)
	}
	return nil
}

// Subjects names the streams and subjects of the carrier whose id it is.
// Every id given to it must have passed [CheckID].
type Subjects string

func (s Subjects) under(path string) string { return "datacall." + string(s) + "." + path }

// InStream holds what the node sends until a worker has recorded it.
func (s Subjects) InStream() string { return "DATACALL_" + string(s) + "_IN" }

// OutStream holds what the carrier sends.
func (s Subjects) OutStream() string { return "DATACALL_" + string(s) + "_OUT" }

// AllIn matches every subject of the in stream.
func (s Subjects) AllIn() string { return s.under("in.>") }

// AllOut matches every subject of the out stream.
func (s Subjects) AllOut() string { return s.under("out.>") }

// In is where the node publishes a call or notice.
func (s Subjects) In(id string, kind Inbound) string { return s.under("in." + id + "." + string(kind)) }

// ParseIn is the reverse of [Subjects.In]. It checks neither part.
func (s Subjects) ParseIn(subject string) (id string, kind Inbound) {
	id, rest, _ := strings.Cut(strings.TrimPrefix(subject, s.under("in.")), ".")
	return id, Inbound(rest)
}

// Events is where a call's events go.
func (s Subjects) Events(id string) string { return s.under("out." + id + ".event") }

// ResultPrefix starts the subjects of a run's pages and manifest.
func (s Subjects) ResultPrefix(id string, version, run int) string {
	return s.under(fmt.Sprintf("out.%s.result.%d.%d.", id, version, run))
}

// Manifest is where a run's manifest goes.
func (s Subjects) Manifest(id string, version, run int) string {
	return s.ResultPrefix(id, version, run) + "manifest"
}

// PagePrefix, followed by a page's number, is where that page goes.
func (s Subjects) PagePrefix(id string, version, run int) string {
	return s.ResultPrefix(id, version, run) + "page."
}

// Results matches the pages and manifests of all of a call's versions and runs.
func (s Subjects) Results(id string) string { return s.ResultsPrefix(id) + ">" }

// ResultsPrefix starts the subjects that [Subjects.Results] matches.
func (s Subjects) ResultsPrefix(id string) string { return s.under("out." + id + ".result.") }

// Probe is where a message goes that asks which streams take the carrier's subjects. None stores it.
func (s Subjects) Probe() string { return s.under("out.probe") }

// ParseResult is the reverse of [Subjects.ResultPrefix], for the subject of a page or manifest.
func (s Subjects) ParseResult(subject string) (id string, version, run int, ok bool) {
	id, rest, _ := strings.Cut(strings.TrimPrefix(subject, s.under("out.")), ".")
	_, err := fmt.Sscanf(rest, "result.%d.%d.", &version, &run)
	ok = err == nil && CheckID("", id) == nil && strings.HasPrefix(subject, s.ResultPrefix(id, version, run))
	return id, version, run, ok
}

// ParseEvents is the reverse of [Subjects.Events].
func (s Subjects) ParseEvents(subject string) (id string, ok bool) {
	id, _, _ = strings.Cut(strings.TrimPrefix(subject, s.under("out.")), ".")
	return id, CheckID("", id) == nil && subject == s.Events(id)
}

// Ask is where questions on a topic go, by core NATS request and reply.
func (s Subjects) Ask(topic Topic) string { return s.under("ask." + string(topic)) }
