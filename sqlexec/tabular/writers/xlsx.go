package writers

import (
	"archive/zip"
	"bufio"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/datacall/datacall/messages"
)

const (
	aboutSheet        = "About"
	maxSheetNameChars = 31

	xmlDeclaration         = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	spreadsheetNamespace   = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
	relationshipsNamespace = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	packageNamespace       = "http://schemas.openxmlformats.org/package/2006/"
	spreadsheetContentType = "application/vnd.openxmlformats-officedocument.spreadsheetml."
)

// xlsxEncoder streams a workbook with a sheet for each set. It writes the XML
// itself because excelize cuts long cells and replaces control characters
// without a word.
type xlsxEncoder struct {
	out     *bufio.Writer
	archive *zip.Writer
	preface preface
	names   []string
	*sheetWriter
}

func newXLSXEncoder(out *bufio.Writer, about preface) *xlsxEncoder {
	archive := zip.NewWriter(out)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return flate.NewWriter(w, flate.BestSpeed)
	})
	return &xlsxEncoder{out: out, archive: archive, preface: about}
}

func (e *xlsxEncoder) beginSet(set setHeading) error {
	return e.beginSheet(e.sheetName(set), set.columns)
}

func (e *xlsxEncoder) beginSheet(name string, columns []messages.Column) error {
	e.names = append(e.names, name)
	part, err := e.archive.Create(fmt.Sprintf("xl/worksheets/sheet%d.xml", len(e.names)))
	if err != nil {
		return err
	}
	e.sheetWriter, err = newSheetWriter(part, columns, Omitted(e.preface.omissions))
	return err
}

var (
	plainSheetName = regexp.MustCompile(fmt.Sprintf(`^[\w .,()-]{1,%d}$`, maxSheetNameChars))
	// Excel keeps "History" for itself, and reads _x0041_ as an escape.
	reservedSheetName = regexp.MustCompile(`(?i)^(about|history|set \d+)$|_x[0-9a-f]{4}_`)
)

// sheetName is the set's name where Excel would take it as it is.
func (e *xlsxEncoder) sheetName(set setHeading) string {
	taken := slices.ContainsFunc(e.names, func(name string) bool { return strings.EqualFold(name, set.name) })
	if taken || !plainSheetName.MatchString(set.name) || reservedSheetName.MatchString(set.name) {
		return fmt.Sprintf("Set %d", set.number)
	}
	return set.name
}

func (e *xlsxEncoder) finish() error {
	// A workbook needs a sheet even when the result has no sets.
	if len(e.preface.about) > 0 || e.preface.omissions.Partial() || len(e.names) == 0 {
		if err := e.writeAbout(); err != nil {
			return err
		}
	}
	for _, part := range workbookParts(e.names) {
		w, err := e.archive.Create(part.path)
		if err != nil {
			return err
		}
		if _, err := io.WriteString(w, xmlDeclaration+part.xml); err != nil {
			return err
		}
	}
	if err := e.archive.Close(); err != nil {
		return err
	}
	return e.out.Flush()
}

func (e *xlsxEncoder) writeAbout() error {
	if err := e.beginSheet(aboutSheet, []messages.Column{{Name: "name"}, {Name: "value"}}); err != nil {
		return err
	}
	var notice []Fact
	if e.preface.omissions.Partial() {
		notice = []Fact{TextFact("notice", Omitted(e.preface.omissions))}
	}
	for _, fact := range slices.Concat(notice, e.preface.about, omissionFacts(e.preface.omissions)) {
		if err := e.row([][]byte{[]byte(fact.name), []byte(fact.text)}); err != nil {
			return err
		}
	}
	return e.endSet()
}

type workbookPart struct{ path, xml string }

// workbookParts are the files that tie the sheets together.
func workbookParts(sheetNames []string) []workbookPart {
	override := func(path, kind string) string {
		return fmt.Sprintf(`<Override PartName="/xl/%s" ContentType="%s%s+xml"/>`, path, spreadsheetContentType, kind)
	}
	link := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id="%s" Type="%s/%s" Target="%s"/>`, id, relationshipsNamespace, kind, target)
	}
	var types, links, sheets strings.Builder
	for i, name := range sheetNames {
		id, path := fmt.Sprintf("rId%d", i+1), fmt.Sprintf("worksheets/sheet%d.xml", i+1)
		types.WriteString(override(path, "worksheet"))
		links.WriteString(link(id, "worksheet", path))
		fmt.Fprintf(&sheets, `<sheet name="%s" sheetId="%d" r:id="%s"/>`, name, i+1, id)
	}
	const openLinks = `<Relationships xmlns="` + packageNamespace + `relationships">`
	return []workbookPart{
		{"[Content_Types].xml", `<Types xmlns="` + packageNamespace + `content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			override("workbook.xml", "sheet.main") + override("styles.xml", "styles") + types.String() + `</Types>`},
		{"_rels/.rels", openLinks + link("rId1", "officeDocument", "xl/workbook.xml") + `</Relationships>`},
		{"xl/_rels/workbook.xml.rels", openLinks + links.String() + link("styles", "styles", "styles.xml") + `</Relationships>`},
		{"xl/workbook.xml", `<workbook xmlns="` + spreadsheetNamespace + `" xmlns:r="` + relationshipsNamespace + `">` +
			`<sheets>` + sheets.String() + `</sheets></workbook>`},
		{"xl/styles.xml", stylesXML()},
	}
}

// Cell styles, by their place in stylesXML.
const (
	styleText = iota + 1
	styleHeading
	styleDate
	styleTime
	// styleNumber + n shows a number with n decimals.
	styleNumber
)

func stylesXML() string {
	const textFormat, firstCustomFormat = 49, 164
	style := func(format, font int) string {
		return fmt.Sprintf(
			`<xf numFmtId="%d" fontId="%d" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>`,
			format,
			font,
		)
	}
	var formats, styles strings.Builder
	styles.WriteString(style(0, 0) + style(textFormat, 0) + style(textFormat, 1))
	codes := []string{"yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"}
	for decimals := range maxCellDecimals + 1 {
		codes = append(codes, strings.TrimSuffix("0."+strings.Repeat("0", decimals), "."))
	}
	for i, code := range codes {
		fmt.Fprintf(&formats, `<numFmt numFmtId="%d" formatCode="%s"/>`, firstCustomFormat+i, code)
		styles.WriteString(style(firstCustomFormat+i, 0))
	}
	const font = `<sz val="11"/><name val="Calibri"/></font>`
	return `<styleSheet xmlns="` + spreadsheetNamespace + `"><numFmts>` + formats.String() + `</numFmts>` +
		`<fonts><font>` + font + `<font><b/>` + font + `</fonts>` +
		`<fills><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs><cellXfs>` + styles.String() + `</cellXfs></styleSheet>`
}
