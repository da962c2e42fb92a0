// Package patterns holds the extraction patterns that ship with datacall.
package patterns

import "embed"

// AutoCoverage is auto-coverage.yaml: premium, exposure and losses by reporting code.
//
//go:embed auto-coverage.yaml
var AutoCoverage []byte

// Files has every shipped pattern, by its file's name.
//
//go:embed *.yaml
var Files embed.FS
