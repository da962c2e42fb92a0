package model

// ElementType is the kind of value that an element takes.
type ElementType string

// The types.
const (
	Number  ElementType = "number"
	Integer ElementType = "integer"
	Text    ElementType = "text"
	Date    ElementType = "date"
	Boolean ElementType = "boolean"
)

// Combination is how several values of an element become one.
type Combination string

// The combinations. With none, several values for one cell are an error.
const (
	Sum      Combination = "sum"
	Least    Combination = "min"
	Greatest Combination = "max"
	Last     Combination = "last"
)

// Element is one version of something that can be asked for, or calculated. A version never changes.
type Element struct {
	Name        string      `json:"name"`
	Version     int         `json:"version"`
	Description string      `json:"description,omitempty"`
	Type        ElementType `json:"type" enum:"number,integer,text,date,boolean"`
	Unit        string      `json:"unit,omitempty"`
	Scale       string      `json:"scale,omitempty" doc:"How many base units the unit is, such as 1000 for thousands"`
	Identifiers []string    `json:"identifiers,omitempty" doc:"What a value hangs on, such as state and zip"`
	Required    bool        `json:"required,omitempty"`
	Min         string      `json:"min,omitempty"`
	Max         string      `json:"max,omitempty"`
	AtLeast     string      `json:"at_least,omitempty" doc:"An element whose answer for the same identifiers this one cannot be under"`
	AtMost      string      `json:"at_most,omitempty" doc:"An element whose answer for the same identifiers this one cannot be over"`
	Pattern     string      `json:"pattern,omitempty"`
	In          []string    `json:"in,omitempty"`
	ValidFrom   string      `json:"valid_from,omitempty" format:"date"`
	ValidTo     string      `json:"valid_to,omitempty" format:"date"`
	Combine     Combination `json:"combine,omitempty" enum:"sum,min,max" doc:"Across identifiers"`
	OverTime    Combination `json:"over_time,omitempty" enum:"sum,last" doc:"Across shorter periods"`
	Formula     string      `json:"formula,omitempty"`
}

// ElementFilter selects elements.
type ElementFilter struct {
	Search     string `query:"search" pattern:"^[^\\x00]*$" doc:"Part of the name or description"`
	Identifier string `query:"identifier" doc:"Elements that hang on this identifier"`
	Versions   bool   `query:"versions" doc:"Every version, not only the latest"`
}

// ElementList is elements in order of their identifiers, name and version.
type ElementList struct {
	Elements []Element `json:"elements"`
}

// CatalogChange reports what applying a catalog did.
type CatalogChange struct {
	DryRun    bool `json:"dry_run"`
	Added     int  `json:"added"`
	Unchanged int  `json:"unchanged"`
	// Revised are the new versions of elements that already had one.
	Revised []Element `json:"revised"`
}
