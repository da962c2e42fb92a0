package records

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
)

const (
	manifestFile = "snapshot.json"
	// snapshotFormat goes up with any change that an earlier program would misread. A manifest without one is of the first.
	snapshotFormat = 1
)

// Manifest lists a saved snapshot's tables, and keeps the scope for a later comparison.
type Manifest struct {
	Format int       `json:"format"`
	Scope  Scope     `json:"scope"`
	Tables []Heading `json:"tables"`
}

// FileName is the file of a saved snapshot that holds the table.
func FileName(table string) string { return url.QueryEscape(table) + ".tsv" }

// Save writes a snapshot into dir, readable by its owner alone. It replaces an
// earlier one only once the new one is whole, and touches no other file.
func Save(dir string, scope Scope, take Source) (*Manifest, error) {
	earlier, err := readManifest(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	staging, err := os.MkdirTemp(dir, ".saving-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(staging)

	scope.Tables = slices.Compact(slices.Sorted(slices.Values(scope.Tables)))
	manifest := &Manifest{Format: snapshotFormat, Scope: scope, Tables: []Heading{}}
	var files []string
	err = take(scope, func(heading Heading, rows io.Reader) error {
		name := FileName(heading.Table)
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil && !earlier.has(heading.Table) {
			return fmt.Errorf("%s exists, and is no part of a snapshot: move it, or choose another directory", filepath.Join(dir, name))
		}
		manifest.Tables, files = append(manifest.Tables, heading), append(files, name)
		file, err := os.OpenFile(filepath.Join(staging, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, rows)
		return errors.Join(err, file.Close())
	})
	if err != nil {
		return nil, err
	}
	text, _ := json.MarshalIndent(manifest, "", "  ") // It is all strings.
	if err := os.WriteFile(filepath.Join(staging, manifestFile), append(text, '\n'), 0o600); err != nil {
		return nil, err
	}
	for _, name := range append(files, manifestFile) {
		if err := os.Rename(filepath.Join(staging, name), filepath.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	for _, old := range earlier.Tables {
		if !manifest.has(old.Table) {
			if err := os.Remove(filepath.Join(dir, FileName(old.Table))); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	return manifest, nil
}

// Compare reports each difference between the snapshot saved in dir and a new one of the same scope.
func Compare(dir string, take Source, report func(Difference) error) error {
	saved, err := readManifest(dir)
	if err != nil {
		return err
	}
	var now Manifest
	err = take(saved.Scope, func(heading Heading, rows io.Reader) error {
		now.Tables = append(now.Tables, heading)
		if !saved.has(heading.Table) {
			return report(Difference{Table: heading.Table, Change: TableAdded})
		}
		file, err := os.Open(filepath.Join(dir, FileName(heading.Table)))
		if err != nil {
			return err
		}
		defer file.Close()
		return Diff(heading, file.Name(), file, rows, report)
	})
	for _, old := range saved.Tables {
		if err == nil && !now.has(old.Table) {
			err = report(Difference{Table: old.Table, Change: TableRemoved})
		}
	}
	return err
}

func readManifest(dir string) (manifest Manifest, err error) {
	text, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if err == nil {
		err = json.Unmarshal(text, &manifest)
	}
	if manifest.Format > snapshotFormat {
		return Manifest{}, fmt.Errorf("the snapshot in %s has format %d, and this datacall knows only %d: upgrade it",
			dir, manifest.Format, snapshotFormat)
	}
	if err == nil && manifest.Tables == nil {
		err = errors.New(manifestFile + " lists no tables")
	}
	if err != nil {
		return Manifest{}, fmt.Errorf("%s holds no snapshot: %w", dir, err)
	}
	return manifest, nil
}

func (m *Manifest) has(table string) bool {
	return slices.ContainsFunc(m.Tables, func(h Heading) bool { return h.Table == table })
}
