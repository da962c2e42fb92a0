// Package forms puts a result into the file that a requester asked for: their own workbook, or a delimited or
// fixed-width file. It needs no database. docs/forms.md has the format of a form.
//
//	form, err := forms.Load("homeowners.yaml")            // once; store it as JSON
//	report, err := form.Check(ctx, pattern, args, sets)   // before any run, with the rehearsal's columns
//	filled, err := form.Fill(ctx, pattern, args, result)  // filled.Report is for the review
//	files, err := filled.Files()                          // refused while the report has problems
//	err = files[0].Write(ctx, w)
//
// An error means that the form, its workbook or the result cannot be read. A figure that does not fit the form is
// a problem in the [Report]. Reports quote the result's keys and values, so they must be guarded as the result is.
package forms

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/forms/workbook"
	"github.com/datacall/datacall/sqlexec/yamlfile"
)

// The sizes of a form's two files.
const (
	MaxDefinitionBytes = 1 << 20
	MaxWorkbookBytes   = 64 << 20
)

// Format numbers the stored shape of a [Form]. It must go up when a stored definition would come to mean something else.
const Format = 1

// Form is a definition with its workbook. It refers to no file, and its JSON is the shape in which to store it.
type Form struct {
	Format int `json:"format"`
	// Definition is the YAML as its author wrote it.
	Definition string `json:"definition"`
	// Workbook is the requester's file, and is empty in a form for a text file.
	Workbook []byte `json:"workbook,omitempty"`
}

// Load reads a form's file, and the workbook that it names relative to that file.
func Load(file string) (*Form, error) {
	data, err := yamlfile.ReadFile(file, MaxDefinitionBytes)
	if err != nil {
		return nil, err
	}
	form, err := load(data, filepath.Dir(file))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return form, nil
}

func load(data []byte, folder string) (*Form, error) {
	text, err := yamlfile.Text(data)
	if err != nil {
		return nil, err
	}
	d, err := parseDefinition(text)
	if err != nil {
		return nil, err
	}
	if d.Workbook == "" {
		return New(text, nil)
	}
	file := filepath.FromSlash(d.Workbook)
	if !filepath.IsAbs(file) {
		file = filepath.Join(folder, file)
	}
	book, err := yamlfile.ReadFile(file, MaxWorkbookBytes)
	if err != nil {
		return nil, fmt.Errorf("workbook: %w", err)
	}
	return New(text, book)
}

// New makes a form of a definition and its workbook, if they pass [Form.Validate].
func New(definition string, workbook []byte) (*Form, error) {
	form := &Form{Format: Format, Definition: definition, Workbook: workbook}
	if err := form.Validate(); err != nil {
		return nil, err
	}
	return form, nil
}

// Validate refuses a malformed definition, a damaged workbook, and a sheet that the workbook lacks.
// Call it on a form that came from a client.
func (f *Form) Validate() error {
	_, _, err := f.open()
	return err
}

// Digest identifies the definition together with its workbook.
func (f *Form) Digest() messages.Digest {
	// Neither a number nor text can fail to encode.
	identity, _ := json.Marshal([]any{f.Format, f.Definition, messages.DigestOf(f.Workbook)})
	return messages.DigestOf(identity)
}

// FileName is the name that the filled file has unless a person gives another. It has no folder.
func (f *Form) FileName() (string, error) {
	d, err := f.definition()
	if err != nil {
		return "", err
	}
	return d.fileName(), nil
}

func (f *Form) definition() (*definition, error) {
	switch {
	case f.Format != Format:
		return nil, fmt.Errorf("the form is in format %d, and this datacall knows only %d", f.Format, Format)
	case len(f.Definition) > MaxDefinitionBytes:
		return nil, fmt.Errorf("the form is larger than %d MiB", MaxDefinitionBytes>>20)
	case len(f.Workbook) > MaxWorkbookBytes:
		return nil, fmt.Errorf("the workbook is larger than %d MiB", MaxWorkbookBytes>>20)
	}
	return parseDefinition(f.Definition)
}

// open gives a fresh copy of the workbook, or nil in a form for a text file.
func (f *Form) open() (*definition, *workbook.Book, error) {
	d, err := f.definition()
	if err != nil {
		return nil, nil, err
	}
	if d.Workbook == "" {
		if len(f.Workbook) > 0 {
			return nil, nil, errors.New("the form comes with a workbook, and names none")
		}
		return d, nil, nil
	}
	book, err := workbook.Open(f.Workbook)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", d.fileName(), err)
	}
	return d, book, d.checkSheets(book)
}

// baseName drops the folders of any system's path.
func baseName(file string) string { return path.Base(strings.ReplaceAll(file, `\`, "/")) }
