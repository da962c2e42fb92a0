package packs

import (
	"encoding/json"
	"slices"

	"github.com/datacall/datacall/messages"
)

// Summary is what an HDS records of a pack, beside its tables' definitions and its rules.
type Summary struct {
	Name        string            `json:"name"`
	Version     string            `json:"version"`
	Description string            `json:"description"`
	Shipped     bool              `json:"shipped"`
	Requires    map[string]string `json:"requires,omitempty"`
	Tables      []string          `json:"tables"`
	Functions   []string          `json:"functions"`
	// Digest covers all that the pack's files say.
	Digest messages.Digest `json:"digest"`
}

func (p *Pack) contents() []byte {
	encoded, _ := json.Marshal(p) // It is all text.
	return encoded
}

// Summary is what an HDS will record of p.
func (p *Pack) Summary() Summary {
	summary := Summary{
		Name: p.Name, Version: p.Version, Description: p.Description, Shipped: p.Shipped, Requires: p.Requires,
		Tables: []string{}, Functions: []string{}, Digest: messages.DigestOf(p.contents()),
	}
	for _, table := range p.Tables {
		summary.Tables = append(summary.Tables, table.Name)
	}
	for _, rule := range p.Rules {
		summary.Functions = append(summary.Functions, rule.Function)
	}
	return summary
}

// Installed are the packs of an HDS, each after those that it first required.
type Installed []Summary

// Version is empty for a pack that is not installed.
func (all Installed) Version(name string) string {
	for _, pack := range all {
		if pack.Name == name {
			return pack.Version
		}
	}
	return ""
}

// Used returns the version of each pack that is named or has one of the tables
// or functions, and of each that those require. It is nil if there is none.
func (all Installed) Used(named, tables, functions []string) map[string]string {
	var used map[string]string
	var use func(pack Summary)
	use = func(pack Summary) {
		if used == nil {
			used = map[string]string{}
		}
		used[pack.Name] = pack.Version
		for _, other := range all {
			if pack.Requires[other.Name] != "" && used[other.Name] == "" {
				use(other)
			}
		}
	}
	for _, pack := range all {
		if slices.Contains(named, pack.Name) || overlap(pack.Tables, tables) || overlap(pack.Functions, functions) {
			use(pack)
		}
	}
	return used
}

func overlap(some, others []string) bool {
	return slices.ContainsFunc(some, func(name string) bool { return slices.Contains(others, name) })
}

// Listed is a pack that is installed, or that ships and could be.
type Listed struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Installed is the version that the HDS has, and Shipped the one that this datacall has. Either may be empty.
	Installed string   `json:"installed,omitempty"`
	Shipped   string   `json:"shipped,omitempty"`
	Tables    []string `json:"tables"`
}

// List returns the shipped packs, and then the carrier's own.
func (all Installed) List() []Listed {
	var listing []Listed
	for _, pack := range Shipped() {
		listing = append(listing, Listed{
			Name: pack.Name, Description: pack.Description, Tables: pack.Summary().Tables,
			Installed: all.Version(pack.Name), Shipped: pack.Version,
		})
	}
	for _, pack := range all {
		if !slices.Contains(ShippedNames, pack.Name) {
			listing = append(listing, Listed{Name: pack.Name, Description: pack.Description, Tables: pack.Tables, Installed: pack.Version})
		}
	}
	return listing
}
