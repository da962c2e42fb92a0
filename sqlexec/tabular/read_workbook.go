package tabular

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxSharedTextBytes bounds a workbook's table of strings, which is kept in memory.
	maxSharedTextBytes = 64 << 20
	maxSheets          = 1000
	// maxCellStyles is a little over what Excel allows.
	maxCellStyles = 1 << 16
)

// A workbook is what is needed to read the cells of an xlsx file's sheets.
type workbook struct {
	archive  *archive
	sheets   []sheetEntry
	date1904 bool
	// awaitsCalculation is set if it asks to have every formula calculated when it is opened.
	awaitsCalculation bool
	// styles says what the numbers of each cell style stand for.
	styles []numberMeaning
	// sharedText holds the shared strings end to end; each ends at its sharedEnds.
	sharedText []byte
	sharedEnds []uint32
}

type sheetEntry struct {
	name, link, path string
	hidden           bool
}

func openWorkbook(archive *archive, wanted *wanted, options ReadOptions) (table, error) {
	book := &workbook{archive: archive}
	if err := book.load(); err != nil {
		return table{}, err
	}
	sheet, err := book.chooseSheet(wanted, options)
	if err != nil {
		return table{}, err
	}
	rows, err := book.openSheet(sheet, archive.openAhead, options.KeepSpaces)
	if err != nil {
		return table{}, err
	}
	grid, err := newGrid(rows, wanted, options)
	if err != nil {
		return table{}, err
	}
	place := func(record *Record, column int) string {
		return fmt.Sprintf("%s!%s%d", sheet.name, columnLetters(grid.positions[column]), record.Line)
	}
	return table{columns: grid.columns, records: grid, place: place, corrections: grid.listsRejects()}, nil
}

// linksOfWorkbook matches the part that says where a workbook's other parts are.
var linksOfWorkbook = regexp.MustCompile(`^/?((?:[^/]+/)?_rels/workbook[^/]*\.xml\.rels)$`)

// workbookLinks is the name of that part, or empty for an archive that is no workbook.
func (a *archive) workbookLinks() string {
	for _, file := range a.files {
		if match := linksOfWorkbook.FindStringSubmatch(partName(file.Name)); match != nil {
			return match[1]
		}
	}
	return ""
}

// A partOpener is one of an archive's ways to open a file.
type partOpener func(name string) (expansion, error)

func openPart(name string, open partOpener) (*xmlTokens, error) {
	part, err := open(name)
	if err != nil {
		return nil, err
	}
	return newXMLTokens(bufio.NewReaderSize(part, readBufferBytes), "")
}

// eachElement calls visit at the start of each element of a part.
func (b *workbook) eachElement(name string, visit func(*xmlTokens) error) error {
	tokens, err := openPart(name, b.archive.open)
	for err == nil {
		if err = tokens.nextElement(); err == nil {
			err = visit(tokens)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return fmt.Errorf("the workbook's %s: %w", name, err)
}

func (b *workbook) load() error {
	linksPath := b.archive.workbookLinks()
	folder := path.Dir(path.Dir(linksPath))
	workbookPath := path.Join(folder, strings.TrimSuffix(path.Base(linksPath), ".rels"))
	if err := b.eachElement(workbookPath, b.noteSheet); err != nil {
		return err
	}
	var stylesPath, stringsPath string
	err := b.eachElement(linksPath, func(link *xmlTokens) error {
		target, absolute := strings.CutPrefix(partName(string(link.attribute("Target"))), "/")
		if !absolute {
			target = path.Join(folder, target)
		}
		switch path.Base(string(link.attribute("Type"))) {
		case "styles":
			stylesPath = target
		case "sharedStrings":
			stringsPath = target
		case "worksheet":
			id := string(link.attribute("Id"))
			if i := slices.IndexFunc(b.sheets, func(sheet sheetEntry) bool { return sheet.link == id }); i >= 0 {
				b.sheets[i].path = target
			}
		}
		return nil
	})
	// Charts are listed among the sheets too.
	b.sheets = slices.DeleteFunc(b.sheets, func(sheet sheetEntry) bool { return sheet.path == "" })
	if err == nil && stylesPath != "" {
		err = b.loadStyles(stylesPath)
	}
	if part := b.archive.find(stringsPath); err == nil && part != nil {
		// Growing step by step would take three times the memory.
		b.sharedText = make([]byte, 0, min(part.UncompressedSize64, maxSharedTextBytes+2*maxRecordBytes))
		err = b.eachElement(stringsPath, b.noteSharedString)
	}
	return err
}

func (b *workbook) noteSheet(element *xmlTokens) error {
	switch string(element.name) {
	case "workbookPr":
		b.date1904 = b.date1904 || isXMLTrue(element.attribute("date1904"))
	case "calcPr":
		b.awaitsCalculation = isXMLTrue(element.attribute("fullCalcOnLoad"))
	case "sheet":
		b.sheets = append(b.sheets, sheetEntry{name: string(element.attribute("name")), link: string(element.attribute("id")),
			hidden: cmp.Or(string(element.attribute("state")), "visible") != "visible"})
	}
	if len(b.sheets) > maxSheets {
		return fmt.Errorf("more than %d sheets", maxSheets)
	}
	return nil
}

func isXMLTrue(value []byte) bool { return string(value) == "1" || string(value) == "true" }

func (b *workbook) loadStyles(name string) error {
	custom := map[int]numberMeaning{}
	var section string
	return b.eachElement(name, func(element *xmlTokens) error {
		format, _ := strconv.Atoi(string(element.attribute("numFmtId")))
		switch {
		case element.open.depth == 2:
			section = string(element.name)
		case section == "numFmts":
			custom[format] = meaningOfFormat(string(element.attribute("formatCode")))
		case section == "cellXfs" && element.is("xf"):
			meaning, ok := custom[format]
			if !ok {
				meaning = meaningOfBuiltIn(format)
			}
			b.styles = append(b.styles, meaning)
		}
		if max(len(custom), len(b.styles)) > maxCellStyles {
			return fmt.Errorf("more than %d cell styles", maxCellStyles)
		}
		return nil
	})
}

func (b *workbook) noteSharedString(element *xmlTokens) error {
	const endBytes = 4
	if !element.is("si") {
		return nil
	}
	readRichText(element, &b.sharedText)
	b.sharedEnds = append(b.sharedEnds, uint32(len(b.sharedText)))
	if len(b.sharedText)+endBytes*len(b.sharedEnds) > maxSharedTextBytes {
		return fmt.Errorf("more than %d MiB of distinct text: save the sheet as CSV", maxSharedTextBytes>>20)
	}
	return element.err
}

func (b *workbook) sharedString(reference []byte) (text []byte, ok bool) {
	i, err := strconv.Atoi(string(reference))
	if err != nil || i < 0 || i >= len(b.sharedEnds) {
		return nil, false
	}
	var start uint32
	if i > 0 {
		start = b.sharedEnds[i-1]
	}
	return b.sharedText[start:b.sharedEnds[i]], true
}
