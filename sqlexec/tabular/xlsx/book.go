// Package xlsx knows the parts of a workbook: where its sheets are, and what their cells hold.
package xlsx

import (
	"archive/zip"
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

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/chars"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/sqlexec/tabular/xmltoken"
)

const (
	// maxSharedTextBytes bounds a workbook's table of strings, which is kept in memory.
	maxSharedTextBytes = 64 << 20
	maxSheets          = 1000
	// maxCellStyles is a little over what Excel allows.
	maxCellStyles = 1 << 16
)

// Book is what is needed to read the cells of a workbook's sheets.
type Book struct {
	// Path is that of the part that lists the sheets.
	Path     string
	Sheets   []Sheet
	Date1904 bool
	// AwaitsCalculation is set if it asks to have every formula calculated when it is opened.
	AwaitsCalculation bool

	files []*zip.File
	open  Opener
	// styles has the number format of each cell style.
	styles []pgvalue.NumberFormat
	// sharedText holds the shared strings end to end; each ends at its sharedEnds.
	sharedText []byte
	sharedEnds []uint32
}

// Sheet is a sheet of cells. A chart sheet is none.
type Sheet struct {
	Name, Path string
	Hidden     bool
	link       string
}

// An Opener unpacks a part. It is the caller's place to limit how much is unpacked.
type Opener func(*zip.File) (io.Reader, error)

// partName is what the spellings of a part's name have in common. Case does not count, and some programs write backslashes.
func partName(name string) string { return strings.ToLower(strings.ReplaceAll(name, `\`, "/")) }

// Find returns nil if there is no such part. It prefers a file of exactly this name.
func Find(files []*zip.File, name string) (found *zip.File) {
	part := partName(name)
	for _, file := range files {
		if file.Name == name {
			return file
		}
		if found == nil && strings.TrimPrefix(partName(file.Name), "/") == part {
			found = file
		}
	}
	return found
}

// linksOfWorkbook matches the part that says where a workbook's other parts are.
var linksOfWorkbook = regexp.MustCompile(`^/?((?:[^/]+/)?_rels/workbook[^/]*\.xml\.rels)$`)

func linksPath(files []*zip.File) string {
	for _, file := range files {
		if match := linksOfWorkbook.FindStringSubmatch(partName(file.Name)); match != nil {
			return match[1]
		}
	}
	return ""
}

// IsWorkbook tells a workbook from other zip archives.
func IsWorkbook(files []*zip.File) bool { return linksPath(files) != "" }

// Open reads a workbook's list of sheets, its number formats and its shared strings.
func Open(files []*zip.File, open Opener) (*Book, error) {
	links := linksPath(files)
	folder := path.Dir(path.Dir(links))
	b := &Book{Path: path.Join(folder, strings.TrimSuffix(path.Base(links), ".rels")), files: files, open: open}
	if err := b.EachElement(b.Path, b.noteSheet); err != nil {
		return nil, err
	}
	stylesPath, stringsPath, err := b.followLinks(links, folder)
	if err != nil {
		return nil, err
	}
	if stylesPath != "" {
		if err := b.loadStyles(stylesPath); err != nil {
			return nil, err
		}
	}
	part := Find(files, stringsPath)
	if part == nil {
		return b, nil
	}
	// Growing step by step would take three times the memory.
	b.sharedText = make([]byte, 0, min(part.UncompressedSize64, maxSharedTextBytes+2*badinput.MaxRecordBytes))
	return b, b.EachElement(stringsPath, b.noteSharedString)
}

// followLinks gives each sheet its path, and drops the charts that are listed among them.
func (b *Book) followLinks(links, folder string) (stylesPath, stringsPath string, err error) {
	err = b.EachElement(links, func(link *xmltoken.Reader) error {
		target, absolute := strings.CutPrefix(partName(string(link.Attribute("Target"))), "/")
		if !absolute {
			target = path.Join(folder, target)
		}
		switch path.Base(string(link.Attribute("Type"))) {
		case "styles":
			stylesPath = target
		case "sharedStrings":
			stringsPath = target
		case "worksheet":
			id := string(link.Attribute("Id"))
			if i := slices.IndexFunc(b.Sheets, func(sheet Sheet) bool { return sheet.link == id }); i >= 0 {
				b.Sheets[i].Path = target
			}
		}
		return nil
	})
	b.Sheets = slices.DeleteFunc(b.Sheets, func(sheet Sheet) bool { return sheet.Path == "" })
	return stylesPath, stringsPath, err
}

// Tokens starts reading a part.
func (b *Book) Tokens(name string, open Opener) (*xmltoken.Reader, error) {
	file := Find(b.files, name)
	if file == nil {
		return nil, fmt.Errorf("the archive has no file %q", name)
	}
	part, err := open(file)
	if err != nil {
		return nil, err
	}
	return xmltoken.NewReader(bufio.NewReaderSize(part, chars.BufferBytes), "")
}

// EachElement calls visit at the start of each element of a part.
func (b *Book) EachElement(name string, visit func(*xmltoken.Reader) error) error {
	tokens, err := b.Tokens(name, b.open)
	for err == nil {
		err = tokens.NextElement()
		if err == nil {
			err = visit(tokens)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return fmt.Errorf("the workbook's %s: %w", name, err)
}

func (b *Book) noteSheet(element *xmltoken.Reader) error {
	switch string(element.Name) {
	case "workbookPr":
		b.Date1904 = b.Date1904 || IsTrue(element.Attribute("date1904"))
	case "calcPr":
		b.AwaitsCalculation = IsTrue(element.Attribute("fullCalcOnLoad"))
	case "sheet":
		b.Sheets = append(b.Sheets, Sheet{
			Name:   string(element.Attribute("name")),
			Hidden: cmp.Or(string(element.Attribute("state")), "visible") != "visible",
			link:   string(element.Attribute("id")),
		})
	}
	if len(b.Sheets) > maxSheets {
		return fmt.Errorf("more than %d sheets", maxSheets)
	}
	return nil
}

// IsTrue reads an attribute that is a truth value.
func IsTrue(value []byte) bool { return string(value) == "1" || string(value) == "true" }

func (b *Book) loadStyles(name string) error {
	custom := map[int]pgvalue.NumberFormat{}
	var section string
	return b.EachElement(name, func(element *xmltoken.Reader) error {
		id, _ := strconv.Atoi(string(element.Attribute("numFmtId")))
		switch {
		case element.Depth() == 2:
			section = string(element.Name)
		case section == "numFmts":
			custom[id] = pgvalue.ParseFormat(string(element.Attribute("formatCode")))
		case section == "cellXfs" && element.Is("xf"):
			format, isCustom := custom[id]
			if !isCustom {
				format = pgvalue.BuiltInFormat(id)
			}
			b.styles = append(b.styles, format)
		}
		if max(len(custom), len(b.styles)) > maxCellStyles {
			return fmt.Errorf("more than %d cell styles", maxCellStyles)
		}
		return nil
	})
}

var generalFormat pgvalue.NumberFormat

// Format is the number format of a cell style.
func (b *Book) Format(style int) *pgvalue.NumberFormat {
	if style < 0 || style >= len(b.styles) {
		return &generalFormat
	}
	return &b.styles[style]
}

func (b *Book) noteSharedString(element *xmltoken.Reader) error {
	const endBytes = 4
	if !element.Is("si") {
		return nil
	}
	readRichText(element, &b.sharedText)
	b.sharedEnds = append(b.sharedEnds, uint32(len(b.sharedText)))
	if len(b.sharedText)+endBytes*len(b.sharedEnds) > maxSharedTextBytes {
		return fmt.Errorf("more than %d MiB of distinct text: save the sheet as CSV", maxSharedTextBytes>>20)
	}
	return element.Err
}

func (b *Book) sharedString(reference []byte) (text []byte, ok bool) {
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
