// Package patterns holds the extraction patterns that ship with datacall.
package patterns

import _ "embed"

// AutoCoverage is auto-coverage.yaml: premium, exposure and losses by reporting code.
//
//go:embed auto-coverage.yaml
var AutoCoverage []byte
