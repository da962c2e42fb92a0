package packs

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/datacall/datacall/sqlexec/yamlfile"
)

// maxFileBytes bounds each of a pack's two files.
const maxFileBytes = 1 << 20

//go:embed shipped
var shippedFiles embed.FS

// ShippedNames are those of the packs that come with datacall, each after those that it requires.
var ShippedNames = []string{"core", "auto", "homeowners", "market"}

var shipped = sync.OnceValue(func() []*Pack {
	var all []*Pack
	for _, name := range ShippedNames {
		files, _ := fs.Sub(shippedFiles, path.Join("shipped", name)) // The path is a valid one.
		pack, err := read(files)
		if err != nil {
			panic(fmt.Sprintf("the embedded pack %s is malformed: %v", name, err))
		}
		pack.Shipped = true
		all = append(all, pack)
	}
	return all
})

// Shipped returns the packs that come with datacall, which the caller must not change.
func Shipped() []*Pack { return shipped() }

// Initial returns the packs that every HDS has.
func Initial() []*Pack { return shipped()[:2] }

// Find returns the shipped pack of a name, or else reads the carrier's own from the directory of that name.
func Find(nameOrDirectory string) (*Pack, error) {
	if at := slices.Index(ShippedNames, nameOrDirectory); at >= 0 {
		return shipped()[at], nil
	}
	if found, err := os.Stat(nameOrDirectory); err != nil || !found.IsDir() {
		return nil, fmt.Errorf("%q is no directory, and none of the shipped packs: %s", nameOrDirectory, strings.Join(ShippedNames, ", "))
	}
	pack, err := Read(os.DirFS(nameOrDirectory))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", nameOrDirectory, err)
	}
	return pack, nil
}

// Read reads a carrier's own pack from its pack.yaml and, if there is one, its rules.yaml.
// Whether its SQL is right is for the database to say.
func Read(files fs.FS) (*Pack, error) {
	pack, err := read(files)
	if err == nil && slices.Contains(ShippedNames, pack.Name) {
		return nil, fmt.Errorf("%s is the name of a pack that comes with datacall: give yours another", pack.Name)
	}
	return pack, err
}

func read(files fs.FS) (*Pack, error) {
	pack := new(Pack)
	if err := decode(files, "pack.yaml", pack); err != nil {
		return nil, err
	}
	if err := decode(files, "rules.yaml", &pack.Rules); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	pack.complete()
	if err := pack.validate(); err != nil {
		return nil, err
	}
	return pack, nil
}

func decode(files fs.FS, name string, into any) error {
	file, err := files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := yamlfile.ReadText(file, maxFileBytes)
	if err == nil {
		err = yamlfile.Decode(text, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// complete fills in what follows from the rest.
func (p *Pack) complete() {
	for i := range p.Tables {
		table := &p.Tables[i]
		table.Pack = p.Name
		for j := range table.Edits {
			table.Edits[j].Pack = p.Name
		}
	}
	for i := range p.Rules {
		rule := &p.Rules[i]
		rule.Pack = p.Name
		rule.Signature = strings.Join(strings.Fields(rule.Signature), " ")
		rule.Function, _, _ = strings.Cut(rule.Signature, "(")
	}
}
