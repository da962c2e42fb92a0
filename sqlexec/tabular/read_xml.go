package tabular

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
)

// maxXMLKeyBytes bounds a field's path, which every field below it repeats.
const maxXMLKeyBytes = 512

// xmlRecords flattens each record element. Attributes and elements are named by
// their path, as address.city; a repeated element's second is phone[2].
type xmlRecords struct {
	tokens     *xmlTokens
	keepSpaces bool
	// name is that of the record element; chosen means that an option gave it.
	name   string
	chosen bool

	record                          Record
	sawRoot, sawChildren, sawRecord bool
}

func openXML(stream io.Reader, wanted *wanted, options ReadOptions) (table, error) {
	tokens, err := newXMLTokens(stream, options.Encoding)
	if err != nil {
		return table{}, err
	}
	// Namespaces are ignored, and so is a prefix in the option.
	name := options.Record[strings.LastIndex(options.Record, ":")+1:]
	return openKeyed(&xmlRecords{tokens: tokens, keepSpaces: options.KeepSpaces, name: name, chosen: name != ""}, wanted, options)
}

func (x *xmlRecords) next() (*Record, error) {
	for {
		element, err := x.tokens.nextElement()
		if errors.Is(err, io.EOF) {
			return nil, x.end()
		}
		if err != nil {
			return nil, err
		}
		isChild := x.tokens.depth > 1
		x.sawRoot, x.sawChildren = true, x.sawChildren || isChild
		if isChild && x.name == "" {
			x.name = element.Name.Local
		}
		if element.Name.Local == x.name {
			x.sawRecord = true
			x.record.restart(x.tokens.line())
			return &x.record, x.flatten(element, "")
		}
		if isChild && !x.chosen {
			return nil, &AmbiguousError{Reason: fmt.Sprintf("the root holds both <%s> and <%s>", x.name, element.Name.Local),
				Setting: "record", Choices: "the element that holds one record"}
		}
	}
}

// end keeps a wrong record name from looking like a file without records.
func (x *xmlRecords) end() error {
	switch {
	case !x.sawRoot:
		return errors.New("the file has no XML element")
	case x.sawChildren && !x.sawRecord:
		return fmt.Errorf("the file has no element <%s>: check record", x.name)
	}
	return io.EOF
}

func (x *xmlRecords) flatten(element xml.StartElement, path string) error {
	if len(path) > maxXMLKeyBytes {
		return badFile(x.tokens.line(), "an element's path is longer than %d bytes", maxXMLKeyBytes)
	}
	before := len(x.record.keys)
	if before+len(element.Attr) > maxColumns {
		return badFile(x.record.Line, "<%s> has more than %d fields: set record to the element that holds one record", x.name, maxColumns)
	}
	for _, attr := range element.Attr {
		if !isXMLMachinery(attr.Name) {
			x.add(joinPath(path, attr.Name.Local), []byte(attr.Value))
		}
	}
	var repeats map[string]int
	text, err := x.tokens.within(func(child xml.StartElement) error {
		if repeats == nil {
			repeats = map[string]int{}
		}
		name := child.Name.Local
		if repeats[name]++; repeats[name] > 1 {
			name = fmt.Sprintf("%s[%d]", name, repeats[name])
		}
		return x.flatten(child, joinPath(path, name))
	})
	hasText, isLeaf := len(bytes.TrimSpace(text)) > 0, len(x.record.keys) == before
	switch {
	case err != nil:
		return err
	case path == "" && hasText:
		x.add(x.name, text)
	case path != "" && (hasText || isLeaf):
		x.add(path, text)
	}
	return nil
}

func (x *xmlRecords) add(key string, text []byte) {
	x.record.keys = append(x.record.keys, key)
	x.record.Fields = append(x.record.Fields, Field{Text: bareText(text, x.keepSpaces)})
}

func joinPath(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

// isXMLMachinery reports attributes that are no data: xmlns, xml:lang, xsi:nil.
func isXMLMachinery(name xml.Name) bool {
	return name.Local == "xmlns" || name.Space == "xmlns" || name.Space == "xsi" || strings.HasPrefix(name.Space, "http://www.w3.org/")
}
