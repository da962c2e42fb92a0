package messages

import (
	"fmt"
	"maps"
	"slices"
)

// ResultSpec describes one result set, in the order that extract returns them.
type ResultSpec struct {
	Name string `json:"name,omitempty" yaml:"name"`
	// Keys are the columns that identify a row across carriers.
	Keys []string `json:"keys,omitempty" yaml:"keys"`
	// Count is the column that a minimum cell size applies to.
	Count string `json:"count,omitempty" yaml:"count"`
	// Additive are the columns that may be summed across carriers.
	Additive []string `json:"additive,omitempty" yaml:"additive"`
	// Explain is a query for what each record contributes to the set's figures. Only the carrier sees its rows.
	Explain string `json:"explain,omitempty" yaml:"explain"`
	// Max and Min are the columns of which a combination takes the largest value, or the smallest.
	Max []string `json:"max,omitempty" yaml:"max"`
	Min []string `json:"min,omitempty" yaml:"min"`
	// Ratios are what a combination works out from its sums, by name. The query need not return a column of that name.
	Ratios map[string]Ratio `json:"ratios,omitempty" yaml:"ratios"`
}

// Ratio names two additive columns: the numerator, and then the denominator.
type Ratio [2]string

// RatioNames returns the names of the ratios, sorted.
func (s ResultSpec) RatioNames() []string { return slices.Sorted(maps.Keys(s.Ratios)) }

// Check refuses a description by which results could not be combined.
func (s ResultSpec) Check() error {
	taken := slices.Concat(s.Keys, s.Additive)
	for _, name := range slices.Concat(s.Max, s.Min, s.RatioNames()) {
		if slices.Contains(taken, name) {
			return fmt.Errorf("results names the column %.64q under more than one of keys, additive, max, min and ratios", name)
		}
		taken = append(taken, name)
	}
	for _, name := range s.RatioNames() {
		for _, part := range s.Ratios[name] {
			if !slices.Contains(s.Additive, part) {
				return fmt.Errorf("the ratio %.64q is worked out from %.64q, which results does not list as additive", name, part)
			}
		}
	}
	return nil
}
