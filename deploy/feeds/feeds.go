// Package feeds holds the feed definitions that ship with datacall.
package feeds

import _ "embed"

// AutoStatPlan is auto-statplan.yaml: the statistical plan file of personal auto.
//
//go:embed auto-statplan.yaml
var AutoStatPlan []byte
