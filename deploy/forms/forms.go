// Package forms holds the forms that ship with datacall, and the made-up workbook that one of them fills.
package forms

import "embed"

//go:generate go run make_workbook.go

// Files has homeowners.yaml with homeowners.xlsx, and homeowners-statplan.yaml.
//
//go:embed *.yaml *.xlsx
var Files embed.FS
