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

// Catalog has each element's versions in order, from 1.
type Catalog map[string][]model.Element

// ReadCatalog reads every version of every element.
func ReadCatalog(ctx context.Context, db Querier) (Catalog, error) {
	rows, _ := db.Query(ctx, `SELECT definition FROM element_versions ORDER BY name, version`)
	versions, err := pgx.CollectRows(rows, pgx.RowTo[model.Element])
	found := Catalog{}
	for _, version := range versions {
		found[version.Name] = append(found[version.Name], version)
	}
	return found, err
}

// Names lists the elements in order.
func (c Catalog) Names() []string { return slices.Sorted(maps.Keys(c)) }

// Latest has the element's current unit. The element must exist.
func (c Catalog) Latest(name string) model.Element { return c[name][len(c[name])-1] }

// During is the latest version that has begun by the start of p. It must last to the end of p.
func (c Catalog) During(name string, p Period) (model.Element, error) {
	for _, version := range slices.Backward(c[name]) {
		if version.ValidFrom > p.Start.Format(time.DateOnly) {
			continue
		}
		if version.ValidTo != "" && version.ValidTo < p.End.Format(time.DateOnly) {
			return version, fmt.Errorf("%s is not valid in %s: version %d ends on %s", name, p.Label, version.Version, version.ValidTo)
		}
		return version, nil
	}
	return model.Element{}, fmt.Errorf("%s is not valid in %s: it starts on %s", name, p.Label, c[name][0].ValidFrom)
}

// Choose resolves names and masks such as storm_* to elements that are collected, each once.
func (c Catalog) Choose(wanted []string, found *Problems) []string {
	if len(wanted) == 0 {
		found.Add("elements: name at least one")
	}
	var chosen, all []string
	seen := map[string]bool{}
	for _, mask := range wanted {
		matches := []string{mask}
		switch {
		case strings.Contains(mask, "*"):
			if all == nil {
				all = c.Names()
			}
			matches = slices.DeleteFunc(slices.Clone(all), func(name string) bool {
				matched, _ := path.Match(mask, name) // A malformed mask matches nothing.
				return !matched || c.Latest(name).Formula != ""
			})
		case c[mask] == nil:
			matches = nil
		case c.Latest(mask).Formula != "":
			found.Add("elements: %s is calculated, as %s: name its inputs in its place", mask, c.Latest(mask).Formula)
			continue
		}
		if len(matches) == 0 {
			found.Add("elements: %q is not in the catalog", mask)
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
func (c Catalog) chooseDuring(wanted []string, p Period, found *Problems) (valid []model.Element) {
	for _, name := range c.Choose(wanted, found) {
		element, err := c.During(name, p)
		found.Check("elements", err)
		if err == nil {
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
	all, err := ReadCatalog(ctx, s.ledger.LongPool())
	if err != nil {
		return nil, err
	}
	list := &model.ElementList{Elements: []model.Element{}}
	for name, versions := range all {
		latest := all.Latest(name)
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

// ScaleOf is how many base units the element's unit is.
func ScaleOf(element model.Element) string { return cmp.Or(element.Scale, "1") }

// PostgresTypes has the column type for each type of element.
var PostgresTypes = map[model.ElementType]string{
	model.Number: "numeric", model.Integer: "bigint", model.Text: "text", model.Date: "date", model.Boolean: "boolean",
}
