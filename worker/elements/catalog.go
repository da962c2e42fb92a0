package elements

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/datacall/datacall/worker/model"
)

// catalog has each element's versions in order, from 1.
type catalog map[string][]model.Element

func readCatalog(ctx context.Context, db querier) (catalog, error) {
	rows, _ := db.Query(ctx, `SELECT definition FROM element_versions ORDER BY name, version`)
	versions, err := pgx.CollectRows(rows, pgx.RowTo[model.Element])
	found := catalog{}
	for _, version := range versions {
		found[version.Name] = append(found[version.Name], version)
	}
	return found, err
}

func (c catalog) names() []string { return slices.Sorted(maps.Keys(c)) }

// latest has the element's current unit. The element must exist.
func (c catalog) latest(name string) model.Element { return c[name][len(c[name])-1] }

// during is the latest version that has begun by the start of p. It must last to the end of p.
func (c catalog) during(name string, p period) (model.Element, error) {
	for _, version := range slices.Backward(c[name]) {
		if version.ValidFrom > p.start.Format(time.DateOnly) {
			continue
		}
		if version.ValidTo != "" && version.ValidTo < p.end.Format(time.DateOnly) {
			return version, fmt.Errorf("%s is not valid in %s: version %d ends on %s", name, p.label, version.Version, version.ValidTo)
		}
		return version, nil
	}
	return model.Element{}, fmt.Errorf("%s is not valid in %s: it starts on %s", name, p.label, c[name][0].ValidFrom)
}

// choose resolves names and masks such as storm_* to elements that are collected, each once.
func (c catalog) choose(wanted []string, found *problems) []string {
	if len(wanted) == 0 {
		found.add("elements: name at least one")
	}
	var chosen, all []string
	seen := map[string]bool{}
	for _, mask := range wanted {
		matches := []string{mask}
		switch {
		case strings.Contains(mask, "*"):
			if all == nil {
				all = c.names()
			}
			matches = slices.DeleteFunc(slices.Clone(all), func(name string) bool {
				matched, _ := path.Match(mask, name) // A malformed mask matches nothing.
				return !matched || c.latest(name).Formula != ""
			})
		case c[mask] == nil:
			matches = nil
		case c.latest(mask).Formula != "":
			found.add("elements: %s is calculated, as %s: name its inputs in its place", mask, c.latest(mask).Formula)
			continue
		}
		if len(matches) == 0 {
			found.add("elements: %q is not in the catalog", mask)
		}
		for _, name := range matches {
			if !seen[name] {
				seen[name], chosen = true, append(chosen, name)
			}
		}
	}
	return chosen
}

// chooseDuring gives the versions of the chosen elements that are valid in p.
func (c catalog) chooseDuring(wanted []string, p period, found *problems) (valid []model.Element) {
	for _, name := range c.choose(wanted, found) {
		element, err := c.during(name, p)
		if found.check("elements", err); err == nil {
			valid = append(valid, element)
		}
	}
	return valid
}

// Elements lists the catalog, grouped by the identifiers that the elements hang on.
func (s *Service) Elements(ctx context.Context, by model.Caller, filter model.ElementFilter) (*model.ElementList, error) {
	if err := by.Need(model.Viewer); err != nil {
		return nil, err
	}
	all, err := readCatalog(ctx, s.ledger.LongPool())
	if err != nil {
		return nil, err
	}
	list := &model.ElementList{Elements: []model.Element{}}
	for name, versions := range all {
		latest := all.latest(name)
		if !strings.Contains(strings.ToLower(name+"\n"+latest.Description), strings.ToLower(filter.Search)) ||
			filter.Identifier != "" && !slices.Contains(latest.Identifiers, filter.Identifier) {
			continue
		}
		if !filter.Versions {
			versions = versions[len(versions)-1:]
		}
		list.Elements = append(list.Elements, versions...)
	}
	slices.SortFunc(list.Elements, func(a, b model.Element) int {
		return cmp.Or(slices.Compare(a.Identifiers, b.Identifiers), cmp.Compare(a.Name, b.Name), a.Version-b.Version)
	})
	return list, nil
}

func isNumeric(element model.Element) bool {
	return element.Type == model.Number || element.Type == model.Integer
}

// scaleOf is how many base units the element's unit is.
func scaleOf(element model.Element) string { return cmp.Or(element.Scale, "1") }

var postgresTypes = map[model.ElementType]string{
	model.Number: "numeric", model.Integer: "bigint", model.Text: "text", model.Date: "date", model.Boolean: "boolean",
}
