package tabular

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/sqlexec/tabular/xmltoken"
)

const (
	// maxXMLKeyBytes bounds a field's path, which every field below it repeats.
	maxXMLKeyBytes = 512
	// Paths are kept from record to record up to this size, so that ever new names cannot fill the memory.
	maxKeptPathBytes  = 2 << 20
	pathOverheadBytes = 128
)

// xmlRecords flattens each record element. Attributes and elements are named by
// their path, as address.city; a repeated element's second is phone[2].
type xmlRecords struct {
	tokens     *xmltoken.Reader
	wanted     *wanted
	keepSpaces bool
	// name is that of the record element; chosen means that an option gave it.
	name   string
	chosen bool

	// paths are those met so far, from the record element, and pathBytes about their size.
	paths     *xmlPath
	pathBytes int
	// elements counts those read, to tell one parent from the next.
	elements int
	// text holds all the text of the record so far, and values that of its fields.
	text, values []byte
	// pieces counts the runs of text in it that are not blank.
	pieces int

	record                          Record
	sawRoot, sawChildren, sawRecord bool
}

// An xmlPath is a field's key, made once for all records.
type xmlPath struct {
	key      string
	children map[string]*xmlPath
	// whole marks an element that is expected under its own name, and none of its parts under theirs.
	whole bool
	// repeats counts its elements within the parent that has this number.
	parent, repeats int
}

func openXML(stream *bufio.Reader, wanted *wanted, options ReadOptions) (table, error) {
	tokens, err := xmltoken.NewReader(stream, options.Encoding)
	if err != nil {
		return table{}, err
	}
	// Namespaces are ignored, and so is a prefix in the option.
	name := options.Record[strings.LastIndex(options.Record, ":")+1:]
	records := &xmlRecords{tokens: tokens, wanted: wanted, keepSpaces: options.KeepSpaces, name: name, chosen: name != ""}
	return openKeyed(records, wanted, options)
}

func (x *xmlRecords) next() (*Record, error) {
	for {
		err := x.tokens.NextElement()
		if errors.Is(err, io.EOF) {
			return nil, x.end()
		}
		if err != nil {
			return nil, err
		}
		isChild := x.tokens.Depth() > 1
		x.sawRoot, x.sawChildren = true, x.sawChildren || isChild
		if isChild && x.name == "" {
			x.name = string(x.tokens.Name)
		}
		if x.tokens.Is(x.name) {
			return &x.record, x.readRecord()
		}
		if isChild && !x.chosen {
			return nil, &badinput.AmbiguousError{Reason: fmt.Sprintf("the root holds both <%s> and <%s>", x.name, x.tokens.Name),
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

func (x *xmlRecords) readRecord() error {
	if x.paths == nil || x.pathBytes > maxKeptPathBytes {
		x.paths, x.pathBytes = new(xmlPath), 0
	}
	x.sawRecord = true
	x.text = x.text[:0]
	x.values = x.values[:0]
	x.record.restart(x.tokens.Line())
	err := x.flatten(x.paths)
	if encoding := x.tokens.TranscodedFrom(); encoding != "" && bytes.Contains(x.values, chars.ReplacementCharacter) {
		x.record.Problem = "has bytes that are not " + encoding
	}
	return err
}

func (x *xmlRecords) flatten(path *xmlPath) error {
	if len(path.key) > maxXMLKeyBytes {
		return badinput.Filef(x.tokens.Line(), "an element's path is longer than %d bytes", maxXMLKeyBytes)
	}
	before := len(x.record.keys)
	if before+len(x.tokens.Attributes) > maxColumns {
		return badinput.Filef(
			x.record.Line,
			"<%s> has more than %d fields: set record to the element that holds one record",
			x.name,
			maxColumns,
		)
	}
	for _, attribute := range x.tokens.Attributes {
		if !x.isMachinery(attribute) {
			x.add(x.below(path, attribute.Name).key, attribute.Value)
		}
	}
	start, piecesBefore := len(x.text), x.pieces
	hasOwnText, err := x.readContent(path)
	if err != nil {
		return err
	}
	// Text with markup in it is all of its text, as in <name>hail <b>and</b> wind</name>.
	isLeaf, pieces := len(x.record.keys) == before, x.pieces-piecesBefore
	if hasOwnText || isLeaf && path.key != "" || path.whole && pieces > 0 {
		x.add(cmp.Or(path.key, x.name), x.text[start:])
	}
	if path.whole && !hasOwnText && pieces > 1 {
		x.record.Fields[len(x.record.Fields)-1].Kind = pgvalue.Opaque
	}
	// Nested elements can each repeat the text within them.
	if len(x.values) > 2*badinput.MaxRecordBytes {
		return &badinput.FileError{Line: x.record.Line, Err: badinput.ErrLongRecord}
	}
	return nil
}

// readContent reads an element's text and children, to its end.
func (x *xmlRecords) readContent(path *xmlPath) (hasOwnText bool, err error) {
	x.elements++
	element := x.elements
	for {
		start := len(x.text)
		hasChild := x.tokens.NextChild(&x.text)
		if pgvalue.BareText(x.text[start:], false) != nil {
			hasOwnText = true
			x.pieces++
		}
		if !hasChild {
			return hasOwnText, x.tokens.Err
		}
		if err := x.flatten(x.childPath(path, element)); err != nil {
			return false, err
		}
	}
}

// childPath is the path of the element just started, numbered if it is a repeat.
func (x *xmlRecords) childPath(path *xmlPath, parent int) *xmlPath {
	child := x.below(path, x.tokens.Name)
	if child.parent != parent {
		child.parent, child.repeats = parent, 1
		return child
	}
	child.repeats++
	name := append(append(make([]byte, 0, 64), x.tokens.Name...), '[')
	return x.below(path, append(strconv.AppendInt(name, int64(child.repeats), 10), ']'))
}

func (x *xmlRecords) below(path *xmlPath, name []byte) *xmlPath {
	child := path.children[string(name)]
	if child == nil {
		child = (&xmlPath{key: string(name)})
		if path.key != "" {
			child.key = path.key + "." + child.key
		}
		child.whole = x.wanted.meansWhole(child.key)
		if path.children == nil {
			path.children = map[string]*xmlPath{}
		}
		path.children[string(name)] = child
		x.pathBytes += len(child.key) + pathOverheadBytes
	}
	return child
}

func (x *xmlRecords) add(key string, text []byte) {
	x.values = append(x.values, text...)
	text = slices.Clip(x.values[len(x.values)-len(text):])
	x.record.keys = append(x.record.keys, key)
	x.record.Fields = append(x.record.Fields, pgvalue.Field{Text: pgvalue.BareText(text, x.keepSpaces)})
}

// isMachinery reports attributes that are no data: xmlns, xml:lang, xsi:nil.
func (x *xmlRecords) isMachinery(attribute xmltoken.Attribute) bool {
	switch prefix := string(attribute.Prefix); {
	case string(attribute.Name) == "xmlns", prefix == "xmlns", prefix == "xml":
		return true
	case prefix == "":
		return false
	}
	namespace := x.tokens.Namespace(attribute.Prefix)
	return namespace == "xsi" || strings.HasPrefix(namespace, "http://www.w3.org/")
}
