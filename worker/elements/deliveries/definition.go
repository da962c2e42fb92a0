package deliveries

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/datacall/datacall/worker/elements"
)

type definition struct {
	// Name is also the table's.
	Name     string                     `yaml:"name"`
	Elements elements.OneOrMany[string] `yaml:"elements"`
	Periods  elements.OneOrMany[string] `yaml:"periods"`
	// Requests, if given, are the only ones whose answers count.
	Requests elements.OneOrMany[string] `yaml:"requests"`
	// By are identifiers and groups.
	By        elements.OneOrMany[string] `yaml:"by"`
	Translate map[string]dictionary      `yaml:"translate"`
	Groups    map[string]group           `yaml:"groups"`
	// Formulas is nil for all that can be calculated.
	Formulas  elements.OneOrMany[string]            `yaml:"formulas"`
	Summaries map[string]elements.OneOrMany[string] `yaml:"summaries"`

	periods []elements.Period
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

func parseDefinition(text []byte) (*definition, error) {
	d, err := elements.DecodeYAML[definition](text)
	if err != nil {
		return nil, err
	}
	var found elements.Problems
	found.Check("name", elements.CheckName(d.Name))
	d.periods, err = elements.ParsePeriods(d.Periods)
	if len(d.Periods) == 0 {
		found.Add("periods: name at least one")
	}
	found.Check("periods", err)
	checkKeys := func(place string, names []string) {
		for i, name := range names {
			found.Check(place, elements.CheckColumnName(name))
			if slices.Contains(names[:i], name) {
				found.Add("%s: %s is there twice", place, name)
			}
		}
	}
	checkKeys("by", d.By)
	for _, name := range d.summaryNames() {
		found.Check("summaries", elements.CheckName(name))
		checkKeys("summaries."+name, d.Summaries[name])
		if name == d.Name || slices.ContainsFunc(d.Summaries[name], func(key string) bool { return !slices.Contains(d.By, key) }) {
			found.Add("summaries.%s: a summary has a name of its own, and is by some of [%s]", name, strings.Join(d.By, ", "))
		}
	}
	d.checkDictionaries(&found)
	return &d, found.Err()
}

func (d *definition) summaryNames() []string { return slices.Sorted(maps.Keys(d.Summaries)) }

func (d *definition) hasDictionaries() bool { return len(d.Translate)+len(d.Groups) > 0 }

// translatedIdentifiers are the names under Translate that are not groups.
func (d *definition) translatedIdentifiers() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.Translate)), func(name string) bool {
		_, grouped := d.Groups[name]
		return grouped
	})
}

// checkDictionaries also refuses a group that would have no effect, which is likely a misspelling.
func (d *definition) checkDictionaries(found *elements.Problems) {
	var used []string
	for _, key := range d.By {
		path, err := d.pathTo(key)
		found.Check("groups", err)
		used = append(used, path...)
	}
	check := func(place, name string, through dictionary) {
		if through.Table == "" || through.From == "" || through.To == "" {
			found.Add("%s.%s: give table, from and to", place, name)
		} else if _, grouped := d.Groups[name]; grouped && !slices.Contains(used, name) && found.Count == 0 {
			found.Add("%s.%s: nothing in by uses %[2]s", place, name)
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
func (d *definition) pathTo(key string) ([]string, error) {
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
