package tabular_test

import (
	"strings"
	"testing"

	"github.com/datacall/datacall/sqlexec/tabular"
)

func TestJSONLines(t *testing.T) {
	checkFiles(t, "a.jsonl", idAndName, map[string]fileCase{
		"exact numbers": {file: `{"id":12345678901234567890.10,"full_name":"\u00e9\"\ud83d\ude00"}`, want: `1:12345678901234567890.10|é"😀`},
		"keys vary": {file: "{\"ID\":1}\r\n\r\n { \"Full Name\" : \"\" , \"id\" : null , \"_line\":3 } \n{}\n",
			want: "1:1|∅ / 3:∅| / 4:∅|∅"},
		"nested": {file: `{"full_name":{"a":["}",{}]},"id":true}`, want: `1:true|{"a":["}",{}]}`},
		"bad lines": {file: "{\"id\":1,\"id\":2}\n{\"id\":}\n7\n{\"id\":\"\\ud83d\"}\n{\"id\":5}\n", want: `1!has "id" twice / ` +
			`2!is not one JSON object on one line / 3!is not one JSON object on one line / ` +
			`4!has a \u escape that is half a character / 5:5|∅`},
		"listed keys": {file: `{"id":1,"full_name":"x"}`, options: readOptions{Columns: []string{"id"}}, want: "1:1|∅"},
		"cut off":     {file: "{\"id\":1}\n{\"id\":2", want: "error: line 2: the file is cut off"},
		"Ctrl-Z":      {file: "{\"id\":1}\r\n\x1a", want: "1:1|∅"},
		"other keys":  {file: `{"a":1}`, want: `error: none of the expected names ("id", "full_name"), only "a"`},
	})
}

func TestJSONList(t *testing.T) {
	checkFiles(t, "a.json", idAndName, map[string]fileCase{
		"indented": {file: "\ufeff[\r\n {\r\n  \"id\": 1.10\r\n },\r\n {\"full_name\": \"]\\\",\"}\r\n]\r\n",
			want: `2:1.10|∅ / 5:∅|]",`},
		"one line":     {file: `[{"id":[1,2]},7,{"id":3}]`, want: "1:[1,2]|∅ / 2!is not a JSON object / 3:3|∅"},
		"empty":        {file: " [ ] "},
		"cut off":      {file: `[{"id":1},{"id":2}`, want: "error: the file is cut off"},
		"cut at comma": {file: `[{"id":1},`, want: "error: the file is cut off"},
		"no comma":     {file: "[{\"id\":1}\n{\"id\":2}]", want: "error: line 1: the list is not valid JSON"},
		"last comma":   {file: `[{"id":1},]`, want: "error: not valid JSON"},
		"two lists":    {file: "[{\"id\":1}]\n[{\"id\":2}]", want: "error: line 2: there is more after"},
		"long record":  {file: `[{"id":"` + strings.Repeat("x", 1<<20), want: "error: longer than 1 MiB"},
	})
	records, err := readAll(strings.NewReader("["+strings.Repeat(`{"id":1},`, 200_000)+`{"id":2}]`), "a.json", idAndName, readOptions{})
	must(t, err)
	equal(t, records[200_000:], []string{"200001:2|∅"})
}

func TestXMLTextKeepsWhatIsInItsMarkup(t *testing.T) {
	checkFiles(t, "a.xml", idAndName, map[string]fileCase{
		"mixed": {file: "<r><a id='1'><full_name>hail <b>and <i>high</i></b> wind</full_name></a></r>",
			want: "1:1|hail and high wind"},
		"all in markup": {file: "<r><a id='1'><full_name>\n <b>hail</b>\n</full_name></a></r>", want: "1:1|hail"},
		"Ctrl-Z":        {file: "<r><a id='1'/></r>\r\n\x1a", want: "1:1|∅"},
		"wrong bytes": {file: "<?xml version='1.0' encoding='windows-1252'?><r><a id='\x81'/></r>",
			want: "1!has bytes that are not windows-1252"},
	})
	parts := "<r><a><full_name><first>Ann</first><last>Lee</last></full_name></a></r>"
	reader, err := tabular.Open(strings.NewReader(parts), "a.xml", idAndName, readOptions{})
	must(t, err)
	record, err := reader.Next()
	must(t, err)
	equal(t, record.Fields[reader.Index("full_name")].Unusable(), true)
}

func TestALateKeyIsNeverDroppedSilently(t *testing.T) {
	file := strings.Repeat("{\"id\":1}\n", 1000) + `{"id":2,"full_name":"Bo"}`
	records, err := readAll(strings.NewReader(file), "a.jsonl", idAndName, readOptions{})
	must(t, err)
	equal(t, records[1000], `1001!has "full_name", which the first records do not: list the keys to read under columns`)
	records, err = readAll(strings.NewReader(file), "a.jsonl", idAndName, readOptions{Columns: idAndName})
	must(t, err)
	equal(t, records[1000], "1001:2|Bo")
}

func TestXML(t *testing.T) {
	agents := readOptions{Record: "x:agent"}
	checkFiles(t, "a.xml", []string{"id", "address_city", "phone[2]"}, map[string]fileCase{
		"paths": {file: "<r>\n<a id='1'><address><city> A&amp;<![CDATA[<B>]]> </city></address><phone>1</phone><phone>2</phone></a>\n" +
			"<a><id>2</id><address city='C'/><phone/></a></r>", want: "2:1|A&<B>|2 / 3:2|C|∅"},
		"deep records": {file: `<r xmlns:x="u"><head id="0"/><list><x:agent id="1"/></list></r>`, options: agents, want: "1:1|∅|∅"},
		"own charset":  {file: "<?xml version='1.0' encoding='ISO-8859-1'?><r><a id='\xe9'/></r>", want: "1:é|∅|∅"},
		"UTF-16": {file: "\xff\xfe" +
			strings.Join(strings.Split("<?xml version='1.0' encoding='UTF-16'?><r><a id='1'/></r>", ""), "\x00") + "\x00", want: "1:1|∅|∅"},
		"mark and charset": {file: "\ufeff<?xml version='1.0' encoding='ISO-8859-1'?><r><a id='é'/></r>", want: "1:é|∅|∅"},
		"joined files": {file: strings.Repeat("<?xml version='1.0' encoding='ISO-8859-1'?><r><a id='\xe9'/></r>\n", 2),
			want: "1:é|∅|∅ / 2:é|∅|∅"},
		"two charsets": {file: "<?xml encoding='latin1'?><?xml encoding='latin2'?><r/>", want: `error: already declared "latin1"`},
		"no records":   {file: "<r/>", options: agents},
		"twice":        {file: "<r><a id='1'><id>2</id></a></r>", want: `1!has "id" twice`},
		"no charset":   {file: "<r><a id='\xe9'/></r>", want: "error: set encoding"},
		"mixed":        {file: "<r><a id='1'/><b id='2'/></r>", want: "error: both <a> and <b>: set record"},
		"wrong record": {file: "<r><a id='1'/></r>", options: agents, want: "error: no element <agent>"},
		"cut off":      {file: "<r><a id='1'/>", want: "error: the file is cut off"},
		"not XML":      {file: "id\n1\n", want: "error: no XML element"},
		"entity":       {file: `<!DOCTYPE r [<!ENTITY e "x">]><r><a id="&e;"/></r>`, want: "error: not well-formed"},
		"too deep":     {file: strings.Repeat("<a>", 100), want: "error: nested more than 64 deep"},
		"too wide":     {file: "<r><a>" + strings.Repeat("<b/>", 3000), want: "error: more than 2000 fields: set record"},
		"too long":     {file: "<r><a>" + strings.Repeat("€", 1<<20), want: "error: longer than 1 MiB"},
	})
}
