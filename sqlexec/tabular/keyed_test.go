package tabular_test

import (
	"strings"
	"testing"
)

func TestJSONLines(t *testing.T) {
	checkFiles(t, "a.jsonl", idAndName, map[string]fileCase{
		"exact numbers": {file: `{"id":12345678901234567890.10,"full_name":"\u00e9\"\ud83d\ude00"}`, want: `1:12345678901234567890.10|é"😀`},
		"keys vary":     {file: "{\"ID\":1}\r\n\r\n { \"Full Name\" : \"\" , \"id\" : null , \"_line\":3 } \n{}\n", want: "1:1|∅ / 3:∅| / 4:∅|∅"},
		"nested":        {file: `{"full_name":{"a":["}",{}]},"id":true}`, want: `1:true|{"a":["}",{}]}`},
		"bad lines": {file: "{\"id\":1,\"id\":2}\n{\"id\":}\n7\n{\"id\":\"\\ud83d\"}\n{\"id\":5}\n", want: `1!has "id" twice / ` +
			`2!is not one JSON object on one line / 3!is not one JSON object on one line / 4!has a \u escape that is half a character / 5:5|∅`},
		"listed keys": {file: `{"id":1,"full_name":"x"}`, options: readOptions{Columns: []string{"id"}}, want: "1:1|∅"},
		"cut off":     {file: "{\"id\":1}\n{\"id\":2", want: "error: line 2: the file is cut off"},
		"array":       {file: `[{"id":1}]`, want: "error: JSON array"},
		"other keys":  {file: `{"a":1}`, want: `error: none of the expected names ("id", "full_name"), only "a"`},
	})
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
		"deep records":     {file: `<r xmlns:x="u"><head id="0"/><list><x:agent id="1"/></list></r>`, options: agents, want: "1:1|∅|∅"},
		"own charset":      {file: "<?xml version='1.0' encoding='ISO-8859-1'?><r><a id='\xe9'/></r>", want: "1:é|∅|∅"},
		"UTF-16":           {file: "\xff\xfe" + strings.Join(strings.Split("<?xml version='1.0' encoding='UTF-16'?><r><a id='1'/></r>", ""), "\x00") + "\x00", want: "1:1|∅|∅"},
		"mark and charset": {file: "\ufeff<?xml version='1.0' encoding='ISO-8859-1'?><r><a id='é'/></r>", want: "1:é|∅|∅"},
		"joined files":     {file: strings.Repeat("<?xml version='1.0' encoding='ISO-8859-1'?><r><a id='\xe9'/></r>\n", 2), want: "1:é|∅|∅ / 2:é|∅|∅"},
		"two charsets":     {file: "<?xml encoding='latin1'?><?xml encoding='latin2'?><r/>", want: `error: already declared "latin1"`},
		"no records":       {file: "<r/>", options: agents},
		"twice":            {file: "<r><a id='1'><id>2</id></a></r>", want: `1!has "id" twice`},
		"no charset":       {file: "<r><a id='\xe9'/></r>", want: "error: set encoding"},
		"mixed":            {file: "<r><a id='1'/><b id='2'/></r>", want: "error: both <a> and <b>: set record"},
		"wrong record":     {file: "<r><a id='1'/></r>", options: agents, want: "error: no element <agent>"},
		"cut off":          {file: "<r><a id='1'/>", want: "error: the file is cut off"},
		"not XML":          {file: "id\n1\n", want: "error: no XML element"},
		"entity":           {file: `<!DOCTYPE r [<!ENTITY e "x">]><r><a id="&e;"/></r>`, want: "error: not well-formed"},
		"too deep":         {file: strings.Repeat("<a>", 100), want: "error: nested more than 64 deep"},
		"too wide":         {file: "<r><a>" + strings.Repeat("<b/>", 3000), want: "error: more than 2000 fields: set record"},
		"too long":         {file: "<r><a>" + strings.Repeat("€", 1<<20), want: "error: longer than 1 MiB"},
	})
}
