// Package workbook puts values into the cells of someone else's xlsx file, and keeps all the rest of it.
//
// [Open] reads every sheet's cells into a compact model, and [Sheet.Set] changes that model. [Book.Write] then copies
// the file part by part. It rewrites only what it must: the cells that were set, the stored results of formulas,
// and the flags that have them calculated again. A general library would rebuild every part from what it
// understands of it, and takes gigabytes for a few million cells.
package workbook

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/flate"

	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
	"github.com/datacall/datacall/sqlexec/tabular/xmltoken"
)

// The limits of a workbook, before and after it is filled.
const (
	maxParts         = 10_000
	maxUnpackedBytes = 512 << 20
	maxCells         = 10_000_000
	maxTextBytes     = 256 << 20
	// maxAreas counts merged ranges, validated ranges and the ranges that formulas read.
	maxAreas = 1_000_000
)

// ErrTooLarge reports a workbook that is past a limit, or would be once it was filled.
var ErrTooLarge = errors.New("the workbook is too large")

// Book is a workbook in memory. It is not safe for concurrent use.
type Book struct {
	Sheets []*Sheet
	// Signed is set if it has a digital signature, which any change breaks.
	Signed bool

	files        []*zip.File
	parts        *xlsx.Book
	names        []definedName
	uses         []*Use
	text         textStore
	cells, areas int
	// wholeColumns has the ranges among uses that run to a sheet's last row.
	wholeColumns map[Use]bool
}

// A definedName stands for a formula, on one sheet or, if sheet is nil, on all.
type definedName struct {
	name, formula string
	sheet         *Sheet
}

// Open reads a workbook, and checks every part of it. It keeps data, and does not change it.
func Open(data []byte) (*Book, error) {
	files, err := unzip(data)
	if err != nil {
		return nil, err
	}
	parts, err := xlsx.Open(files, openPart)
	if err != nil {
		return nil, damaged(err)
	}
	b := &Book{files: files, parts: parts}
	if err := b.load(); err != nil {
		return nil, damaged(err)
	}
	return b, nil
}

func damaged(err error) error {
	if errors.Is(err, ErrTooLarge) {
		return err
	}
	return fmt.Errorf("the workbook is damaged: %w", err)
}

func openPart(file *zip.File) (io.Reader, error) { return file.Open() }

func unzip(data []byte) ([]*zip.File, error) {
	if bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")) {
		return nil, errors.New("the workbook is an old .xls, or has a password to open: save it as plain xlsx or xlsm")
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	switch {
	case err != nil && bytes.HasPrefix(data, []byte("PK")):
		return nil, errors.New("the workbook is damaged or cut off: it starts as a zip archive, and does not end as one")
	case err != nil || !xlsx.IsWorkbook(archive.File):
		return nil, errors.New("the file is not an xlsx or xlsm workbook: save it as one")
	case len(archive.File) > maxParts:
		return nil, fmt.Errorf("%w: it has more than %d parts", ErrTooLarge, maxParts)
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	// The zip reader fails a part that unpacks to more than its stated size.
	room := uint64(maxUnpackedBytes)
	seen := map[string]bool{}
	for _, file := range archive.File {
		if file.UncompressedSize64 > room {
			return nil, fmt.Errorf("%w: it unpacks to more than %d MiB", ErrTooLarge, maxUnpackedBytes>>20)
		}
		room -= file.UncompressedSize64
		if seen[file.Name] {
			return nil, fmt.Errorf("the workbook is damaged: it has two parts named %.80q", file.Name)
		}
		seen[file.Name] = true
	}
	return archive.File, nil
}

func (b *Book) load() error {
	for _, listed := range b.parts.Sheets {
		sheet := &Sheet{Name: listed.Name, Hidden: listed.Hidden, book: b, path: listed.Path, rows: map[int]*row{}}
		sheet.lists = map[string]*choices{}
		sheet.file = xlsx.Find(b.files, listed.Path)
		if sheet.file == nil || b.sheetIn(sheet.file) != nil {
			return fmt.Errorf("the sheet %.40q has no part of its own", sheet.Name)
		}
		b.Sheets = append(b.Sheets, sheet)
	}
	if len(b.Sheets) == 0 {
		return errors.New("it has no sheet")
	}
	for _, sheet := range b.Sheets {
		if err := sheet.scan(); err != nil {
			return fmt.Errorf("sheet %.40q: %w", sheet.Name, err)
		}
	}
	if err := b.loadNames(); err != nil {
		return err
	}
	return b.checkOtherParts()
}

// checkOtherParts reads the parts that are not sheets to their ends, which checks their checksums.
func (b *Book) checkOtherParts() error {
	for _, file := range b.files {
		b.Signed = b.Signed || strings.HasPrefix(file.Name, "_xmlsignatures/")
		if b.sheetIn(file) != nil {
			continue
		}
		part, err := file.Open()
		if err == nil {
			_, err = io.Copy(io.Discard, part)
		}
		if err == nil && isPivotCache(file) {
			err = b.parts.EachElement(file.Name, func(*xmltoken.Reader) error { return nil })
		}
		if err != nil {
			return fmt.Errorf("%.80s: %w", file.Name, err)
		}
	}
	return nil
}

func isPivotCache(file *zip.File) bool {
	return strings.HasPrefix(path.Base(file.Name), "pivotCacheDefinition") && path.Ext(file.Name) == ".xml"
}

func (b *Book) loadNames() error {
	// localSheetId counts chart sheets too.
	var listed []*Sheet
	return b.parts.EachElement(b.parts.Path, func(element *xmltoken.Reader) error {
		if element.Is("sheet") {
			listed = append(listed, b.Sheet(string(element.Attribute("name"))))
		}
		if !element.Is("definedName") {
			return nil
		}
		defined := definedName{name: string(element.Attribute("name"))}
		if i, err := strconv.Atoi(string(element.Attribute("localSheetId"))); err == nil && i >= 0 && i < len(listed) {
			defined.sheet = listed[i]
		}
		var formula []byte
		element.Finish(&formula)
		defined.formula = string(formula)
		b.names = append(b.names, defined)
		// Excel's own names are print areas and filters, which no figure depends on.
		if !strings.HasPrefix(defined.name, "_xlnm.") {
			b.noteUses(formula, Use{Name: defined.name})
		}
		b.areas++
		return b.checkSize()
	})
}

// Sheet finds a sheet by its name, in any case. It returns nil if there is none.
func (b *Book) Sheet(name string) *Sheet {
	return b.sheetWhere(func(s *Sheet) bool { return strings.EqualFold(s.Name, name) })
}

func (b *Book) sheetIn(file *zip.File) *Sheet {
	return b.sheetWhere(func(s *Sheet) bool { return s.file == file })
}

func (b *Book) sheetWhere(matches func(*Sheet) bool) *Sheet {
	if i := slices.IndexFunc(b.Sheets, matches); i >= 0 {
		return b.Sheets[i]
	}
	return nil
}

func (b *Book) checkSize() error {
	switch {
	case b.cells > maxCells:
		return fmt.Errorf("%w: it has more than 10,000,000 cells", ErrTooLarge)
	case b.text.size > maxTextBytes:
		return fmt.Errorf("%w: its cells hold more than %d MiB", ErrTooLarge, maxTextBytes>>20)
	case b.areas > maxAreas:
		return fmt.Errorf("%w: its formulas, names, validations and merged cells have more than 1,000,000 ranges", ErrTooLarge)
	}
	return nil
}

// Serial is the number that stands for a moment's date and time of day. It is not ok for one that this workbook
// has no number for, or that spreadsheets number differently.
func (b *Book) Serial(moment time.Time) (serial float64, ok bool) {
	const secondsPerDay = 24 * 60 * 60
	origin := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	first := time.Date(1900, time.March, 1, 0, 0, 0, 0, time.UTC)
	if b.parts.Date1904 {
		origin = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
		first = origin
	}
	seconds := float64(moment.Unix()-origin.Unix()) + float64(moment.Nanosecond())/1e9
	return seconds / secondsPerDay, !moment.Before(first)
}
