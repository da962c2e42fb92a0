package workbook

import (
	"archive/zip"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"

	"github.com/datacall/datacall/sqlexec/tabular/xlsx"
	"github.com/datacall/datacall/sqlexec/tabular/xmltoken"
)

// An editor writes what is to stand for the token that from has just read.
type editor func(from *xmltoken.Reader, kind xmltoken.Kind, to *xmltoken.Writer) error

// Write writes the workbook with its filled cells. The same cells always give the same bytes.
//
// Formulas lose their stored results, and the workbook asks to be calculated when it is opened. Parts that need
// no change, such as styles, drawings and macros, are copied byte for byte.
func (b *Book) Write(ctx context.Context, w io.Writer) error {
	archive := zip.NewWriter(w)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	mainPart := xlsx.Find(b.files, b.parts.Path)
	for _, file := range b.files {
		var err error
		switch sheet := b.sheetIn(file); {
		case sheet != nil && sheet.changed:
			err = b.rewrite(ctx, archive, file, newSheetEditor(sheet).edit)
		case file == mainPart:
			err = b.rewrite(ctx, archive, file, calculateOnLoad())
		case isPivotCache(file):
			err = b.rewrite(ctx, archive, file, refreshOnLoad)
		default:
			err = copyPart(archive, file)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

func copyPart(archive *zip.Writer, file *zip.File) error {
	// Some programs store a folder as compressed nothing, which the zip writer refuses.
	if file.FileInfo().IsDir() {
		return nil
	}
	return archive.Copy(file)
}

func (b *Book) rewrite(ctx context.Context, archive *zip.Writer, file *zip.File, edit editor) error {
	const tokensBetweenChecks = 1 << 12
	from, err := b.parts.Tokens(file.Name, openPart)
	if err != nil {
		return err
	}
	part, err := archive.CreateHeader(&zip.FileHeader{Name: file.Name, Method: zip.Deflate, Modified: file.Modified})
	if err != nil {
		return err
	}
	to := xmltoken.NewWriter(part)
	for count := 0; ; count++ {
		if count%tokensBetweenChecks == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		kind := from.Next()
		if kind == xmltoken.Failed {
			break
		}
		if err := edit(from, kind, to); err != nil {
			return err
		}
	}
	if !errors.Is(from.Err, io.EOF) {
		return from.Err
	}
	return to.Flush()
}

// afterCalcPr are the children of a workbook that must come after its calcPr.
var afterCalcPr = []string{
	"oleSize", "customWorkbookViews", "pivotCaches", "smartTagPr", "smartTagTypes", "webPublishing", "fileRecoveryPr",
	"webPublishObjects", "extLst",
}

// calculateOnLoad sets fullCalcOnLoad, adding a calcPr element if there is none.
func calculateOnLoad() editor {
	const flag = "fullCalcOnLoad"
	var prefix string
	done := false
	return func(from *xmltoken.Reader, kind xmltoken.Kind, to *xmltoken.Writer) error {
		startsSection := kind == xmltoken.Start && from.Depth() == sectionDepth
		atEnd := kind == xmltoken.End && from.Depth() == 0
		switch {
		case kind == xmltoken.Start && from.Depth() == 1:
			prefix = from.Prefix()
		case startsSection && from.Is("calcPr"):
			to.CopyStart(from, flag)
			to.Attribute(flag, []byte("1"))
			done = true
			return nil
		case !done && (atEnd || startsSection && slices.Contains(afterCalcPr, string(from.Name))):
			to.Start([]byte(prefix + "calcPr"))
			to.Attribute(flag, []byte("1"))
			to.End()
			done = true
		}
		to.Copy(from, kind)
		return nil
	}
}

// refreshOnLoad has a pivot table read its cells again.
func refreshOnLoad(from *xmltoken.Reader, kind xmltoken.Kind, to *xmltoken.Writer) error {
	const flag = "refreshOnLoad"
	if kind == xmltoken.Start && from.Depth() == 1 {
		to.CopyStart(from, flag)
		to.Attribute(flag, []byte("1"))
		return nil
	}
	to.Copy(from, kind)
	return nil
}
