package elements

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

type deliveryDefinition struct {
	// Name is also the table's.
	Name     string            `yaml:"name"`
	Elements oneOrMany[string] `yaml:"elements"`
	Periods  oneOrMany[string] `yaml:"periods"`
	// Requests, if given, are the only ones whose answers count.
	Requests oneOrMany[string] `yaml:"requests"`
	// By are identifiers and groups.
	By        oneOrMany[string]     `yaml:"by"`
	Translate map[string]dictionary `yaml:"translate"`
	Groups    map[string]group      `yaml:"groups"`
	// Formulas is nil for all that can be calculated.
	Formulas  oneOrMany[string]            `yaml:"formulas"`
	Summaries map[string]oneOrMany[string] `yaml:"summaries"`

	periods []period
}

// dictionary is two columns of a table of the base schema.
type dictionary struct {
	Table string `yaml:"table"`
	From  string `yaml:"from"`
	To    string `yaml:"to"`
}

// group is a key that a dictionary gives for an identifier, or for another group.
type group struct {
	Of         string `yaml:"of"`
	dictionary `yaml:",inline"`
}

func parseDelivery(text []byte) (*deliveryDefinition, error) {
	d, err := decodeYAML[deliveryDefinition](text)
	if err != nil {
		return nil, err
	}
	var found problems
	found.check("name", checkName(d.Name))
	if d.periods, err = parsePeriods(d.Periods); len(d.Periods) == 0 {
		found.add("periods: name at least one")
	}
	found.check("periods", err)
	checkKeys := func(place string, names []string) {
		for i, name := range names {
			if found.check(place, checkColumnName(name)); slices.Contains(names[:i], name) {
				found.add("%s: %s is there twice", place, name)
			}
		}
	}
	checkKeys("by", d.By)
	for _, name := range d.summaryNames() {
		found.check("summaries", checkName(name))
		checkKeys("summaries."+name, d.Summaries[name])
		if name == d.Name || slices.ContainsFunc(d.Summaries[name], func(key string) bool { return !slices.Contains(d.By, key) }) {
			found.add("summaries.%s: a summary has a name of its own, and is by some of [%s]", name, strings.Join(d.By, ", "))
		}
	}
	d.checkDictionaries(&found)
	return &d, found.err()
}

func (d *deliveryDefinition) summaryNames() []string { return slices.Sorted(maps.Keys(d.Summaries)) }

func (d *deliveryDefinition) hasDictionaries() bool { return len(d.Translate)+len(d.Groups) > 0 }

// translatedIdentifiers are the names under Translate that are not groups.
func (d *deliveryDefinition) translatedIdentifiers() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.Translate)), func(name string) bool {
		_, grouped := d.Groups[name]
		return grouped
	})
}

// checkDictionaries also refuses a group that would have no effect, which is likely a misspelling.
func (d *deliveryDefinition) checkDictionaries(found *problems) {
	var used []string
	for _, key := range d.By {
		path, err := d.pathTo(key)
		found.check("groups", err)
		used = append(used, path...)
	}
	check := func(place, name string, through dictionary) {
		if through.Table == "" || through.From == "" || through.To == "" {
			found.add("%s.%s: give table, from and to", place, name)
		} else if _, grouped := d.Groups[name]; grouped && !slices.Contains(used, name) && found.count == 0 {
			found.add("%s.%s: nothing in by uses %[2]s", place, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.Translate)) {
		check("translate", name, d.Translate[name])
	}
	for _, name := range slices.Sorted(maps.Keys(d.Groups)) {
		check("groups", name, d.Groups[name].dictionary)
	}
}

// pathTo is the identifier that a key comes from, then each group on the way to it.
func (d *deliveryDefinition) pathTo(key string) ([]string, error) {
	path := []string{key}
	for {
		next, grouped := d.Groups[path[0]]
		switch {
		case !grouped:
			return path, nil
		case next.Of == "":
			return nil, fmt.Errorf("%s needs of, the identifier that it groups", path[0])
		case slices.Contains(path, next.Of):
			return nil, fmt.Errorf("%s is a group of itself", next.Of)
		}
		path = slices.Insert(path, 0, next.Of)
	}
}
