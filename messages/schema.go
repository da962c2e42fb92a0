package messages

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// MaxMessageBytes bounds a JSON message. It leaves room for headers under
// NATS's default payload limit of 1 MiB.
const MaxMessageBytes = 1000 << 10

// Schema names an envelope and its version.
type Schema string

// The envelopes. Each has a JSON Schema of the same name in schemas/.
const (
	SchemaCall     Schema = "datacall.call.v1"
	SchemaNotice   Schema = "datacall.notice.v1"
	SchemaEvent    Schema = "datacall.event.v1"
	SchemaManifest Schema = "datacall.manifest.v1"
	SchemaQuestion Schema = "datacall.question.v1"
	SchemaAnswer   Schema = "datacall.answer.v1"
)

// Envelope is a pointer to one of the JSON messages.
type Envelope interface {
	// schema returns the envelope's schema field and the value it must have.
	schema() (field *Schema, want Schema)
}

func (c *Call) schema() (*Schema, Schema)     { return &c.Schema, SchemaCall }
func (n *Notice) schema() (*Schema, Schema)   { return &n.Schema, SchemaNotice }
func (e *Event) schema() (*Schema, Schema)    { return &e.Schema, SchemaEvent }
func (m *Manifest) schema() (*Schema, Schema) { return &m.Schema, SchemaManifest }
func (q *Question) schema() (*Schema, Schema) { return &q.Schema, SchemaQuestion }
func (a *Answer) schema() (*Schema, Schema)   { return &a.Schema, SchemaAnswer }

// Encode sets the envelope's schema field and returns its JSON.
func Encode(envelope Envelope) []byte {
	field, want := envelope.schema()
	*field = want
	return mustMarshal(envelope)
}

// Decode checks data against the envelope's JSON Schema and fills the envelope.
// Its error is always a [*Refusal].
func Decode(data []byte, into Envelope) error {
	_, want := into.schema()
	if len(data) > MaxMessageBytes {
		return Refuse(CodeTooLarge, "the message has %d bytes, and the limit is %d", len(data), MaxMessageBytes)
	}
	if !utf8.Valid(data) {
		return Refuse(CodeMalformed, "the message is not UTF-8")
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return Refuse(CodeMalformed, "the message is not JSON: %v", err)
	}
	if object, ok := document.(map[string]any); ok {
		if name, ok := object["schema"].(string); ok && Schema(name) != want {
			return Refuse(CodeUnknown, "the schema is %q, and this subject takes %q", name, want)
		}
	}
	if err := validators[want]().Validate(document); err != nil {
		return Refuse(CodeMalformed, "the message is not a valid %s: %s", want, firstViolation(err))
	}
	// Decoding what was validated, and not data, keeps a repeated key from
	// slipping an unchecked value through.
	if err := json.Unmarshal(mustMarshal(document), into); err != nil {
		return Refuse(CodeMalformed, "the message is not a valid %s: %v", want, err)
	}
	return nil
}

func firstViolation(err error) string {
	var violation *jsonschema.ValidationError
	for errors.As(err, &violation) && len(violation.Causes) > 0 {
		err = violation.Causes[0]
	}
	return err.Error()
}

//go:embed schemas/*.json
var schemaFiles embed.FS

// validators compile on first use: most commands need one or none.
var validators = func() map[Schema]func() *jsonschema.Schema {
	compiled := map[Schema]func() *jsonschema.Schema{}
	for _, name := range []Schema{SchemaCall, SchemaNotice, SchemaEvent, SchemaManifest, SchemaQuestion, SchemaAnswer} {
		compiled[name] = sync.OnceValue(func() *jsonschema.Schema {
			compiler := jsonschema.NewCompiler()
			compiler.AssertFormat()
			compiler.UseLoader(embeddedSchemas{})
			return compiler.MustCompile(fmt.Sprintf("%s%s.json", schemaBase, name))
		})
	}
	return compiled
}()

const schemaBase = "embed:///"

type embeddedSchemas struct{}

func (embeddedSchemas) Load(url string) (any, error) {
	data, err := schemaFiles.ReadFile("schemas/" + strings.TrimPrefix(url, schemaBase))
	if err != nil {
		return nil, err
	}
	return jsonschema.UnmarshalJSON(bytes.NewReader(data))
}
