package elements

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads/mapping"
)

// Apply adds a catalog file's new elements and versions, all or none. Elements that it does not name stay.
func (s *Service) Apply(ctx context.Context, by client.Caller, file client.Upload, options client.CatalogOptions) (*client.CatalogChange, error) {
	if err := by.Need(client.Admin); err != nil {
		return nil, err
	}
	r := &revision{change: client.CatalogChange{DryRun: options.DryRun, Revised: []client.Element{}}}
	if err := r.read(file, options.Read); err != nil {
		return nil, refusal(err)
	}
	return &r.change, s.change(ctx, func(tx *ledger.Tx, conn *pgx.Conn) (err error) {
		if r.catalog, err = readCatalog(ctx, conn); err != nil {
			return err
		}
		if r.merge(); r.found.count > 0 || options.DryRun {
			return r.found.err()
		}
		tx.Queue(`INSERT INTO element_versions SELECT e->>'name', (e->'version')::integer, e, $2 FROM unnest($1::jsonb[]) AS e`, r.added, by.Name)
		return nil
	})
}

// revision is a catalog file on its way into the catalog.
type revision struct {
	proposals []proposal
	catalog   catalog
	added     []client.Element
	change    client.CatalogChange
	found     problems
}

type proposal struct {
	client.Element
	entry
}

func (r *revision) read(from client.Upload, settings string) error {
	file, err := newUpload(from, settings)
	if err != nil {
		return err
	}
	entries, err := readEntries(file, &r.found)
	if err != nil {
		return err
	}
	if len(entries) == 0 && r.found.count == 0 || len(entries) > maxCatalogEntries {
		return client.Invalid("a catalog lists from 1 to %d elements", maxCatalogEntries)
	}
	for _, entry := range entries {
		next := proposal{entryReader{entry, file.parsers, &r.found}.element(), entry}
		next.check(&r.found)
		r.proposals = append(r.proposals, next)
	}
	return r.found.err()
}

// check looks at the element alone.
func (p *proposal) check(found *problems) {
	refuse := func(wrong bool, key, problem string) {
		if wrong {
			found.add("%s: %s", p.placeOf(key), problem)
		}
	}
	found.check(p.placeOf("name"), checkColumnName(p.Name))
	for i, identifier := range p.Identifiers {
		p.Identifiers[i] = strings.ToLower(identifier)
		found.check(p.placeOf("identifiers"), checkColumnName(p.Identifiers[i], templateColumns...))
		refuse(slices.Contains(p.Identifiers[:i], p.Identifiers[i]), "identifiers", identifier+" is there twice")
	}
	if postgresTypes[p.Type] == "" {
		return
	}
	numeric, ordered := isNumeric(p.Element), isNumeric(p.Element) || p.Type == client.Date
	if scale, err := decimal.NewFromString(p.Scale); err == nil {
		p.Scale = scale.String()
		refuse(!scale.IsPositive() || !numeric, "scale", "a scale is above zero, and only for a number")
	}
	refuse(tabular.LooksLikeFormula(p.Unit), "unit", "a spreadsheet would take it for a formula")
	refuse(!ordered && p.Min != "", "min", "only a number or a date has one")
	refuse(!ordered && p.Max != "", "max", "only a number or a date has one")
	refuse(p.ValidTo != "" && p.ValidTo < p.ValidFrom, "valid_to", "it is before valid_from")
	combines := map[client.Combination]bool{"": true, client.Sum: numeric, client.Least: ordered, client.Greatest: ordered}
	aligns := map[client.Combination]bool{"": true, client.Sum: numeric, client.Last: true}
	refuse(!combines[p.Combine], "combine", "use sum for a number, or min or max for a number or a date")
	refuse(!aligns[p.OverTime], "over_time", "use sum for a number, or last")
	_, err := newChecker(p.Element)
	if wrong, ok := errors.AsType[*mapping.Error](err); ok {
		refuse(true, wrong.Setting, wrong.Reason)
	} else {
		found.check(p.place, err)
	}
	if p.Formula != "" {
		inputs, err := formulaInputs(p.Formula)
		found.check(p.placeOf("formula"), err)
		refuse(err == nil && len(inputs) == 0, "formula", "it names no element")
		refuse(p.Type != client.Number, "type", "a formula gives a number")
		for _, key := range []string{"identifiers", "min", "max", "pattern", "in", "combine", "over_time"} {
			refuse(len(p.settings[key].field.Text)+len(p.settings[key].items) > 0, key, "a formula has none: it is calculated for each row that is delivered")
		}
	}
}

func (r *revision) merge() {
	slices.SortStableFunc(r.proposals, func(a, b proposal) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.Version-b.Version) })
	known := len(r.catalog)
	for i, p := range r.proposals {
		if i > 0 {
			if before := r.proposals[i-1]; before.Name == p.Name && (before.Version == 0 || before.Version == p.Version) {
				r.found.add("%s: %s is also at %s: give each its own version", p.place, p.Name, before.place)
				continue
			}
		}
		r.found.check(p.place, r.mergeOne(p.Element))
	}
	r.change.Added = len(r.catalog) - known
	r.checkFormulas()
}

func (r *revision) mergeOne(e client.Element) error {
	earlier := r.catalog[e.Name]
	if err := settleScale(&e, earlier); err != nil {
		return err
	}
	// With no version given, it is the latest unless it differs from it.
	stated := e.Version != 0
	if e.Version = cmp.Or(e.Version, len(earlier)); e.Version > 0 && e.Version <= len(earlier) {
		if reflect.DeepEqual(e, earlier[e.Version-1]) {
			r.change.Unchanged++
			return nil
		} else if stated {
			return fmt.Errorf("version %d of %s exists and differs, and a version never changes: make this version %d", e.Version, e.Name, len(earlier)+1)
		}
	} else if stated && e.Version != len(earlier)+1 {
		return fmt.Errorf("the next version of %s is %d, not %d", e.Name, len(earlier)+1, e.Version)
	}
	if e.Version = len(earlier) + 1; e.Version > 1 {
		if err := checkSuccession(earlier[0], e); err != nil {
			return err
		}
		r.change.Revised = append(r.change.Revised, e)
	}
	r.catalog[e.Name], r.added = append(earlier, e), append(r.added, e)
	return nil
}

// settleScale never guesses what a unit is worth: a wrong guess would be a figure that is out by a thousand.
func settleScale(e *client.Element, earlier []client.Element) error {
	same := slices.IndexFunc(earlier, func(version client.Element) bool { return strings.EqualFold(version.Unit, e.Unit) })
	switch {
	case same >= 0 && (e.Scale == "" || e.Scale == scaleOf(earlier[same])):
		e.Scale = earlier[same].Scale
	case same >= 0:
		return fmt.Errorf("%s has the unit %q with scale %s in version %d: a new scale needs a new unit", e.Name, e.Unit, scaleOf(earlier[same]), same+1)
	case len(earlier) > 0 && isNumeric(*e) && e.Scale == "":
		return fmt.Errorf("%s changes its unit to %q, so it needs a scale: %q has scale %s, and a unit a thousand times that has a thousand times the scale",
			e.Name, e.Unit, earlier[0].Unit, scaleOf(earlier[0]))
	}
	return nil
}

// checkSuccession keeps the values of all versions fit for one column.
func checkSuccession(first, next client.Element) error {
	switch {
	case (first.Formula == "") != (next.Formula == ""):
		return fmt.Errorf("%s cannot change between collected and calculated: use a new name", next.Name)
	case first.Type != next.Type && (!isNumeric(first) || !isNumeric(next)):
		return fmt.Errorf("%s cannot change from %s to %s: use a new name", next.Name, first.Type, next.Type)
	case groupOf(first) != groupOf(next):
		return fmt.Errorf("%s cannot change its identifiers from [%s]: use a new name", next.Name, groupOf(first))
	}
	return nil
}

// groupOf names the identifiers that an element hangs on, whatever their order.
func groupOf(e client.Element) string {
	return strings.Join(slices.Sorted(slices.Values(e.Identifiers)), ", ")
}

func (r *revision) checkFormulas() {
	// Every version counts, since any of them may be the one for a period.
	checked := map[string]error{}
	var visit func(name string) error
	visit = func(name string) error {
		if err, seen := checked[name]; seen {
			return err
		}
		checked[name] = fmt.Errorf("%s depends on itself", name)
		var err error
		for _, version := range r.catalog[name] {
			inputs, _ := formulaInputs(version.Formula) // It was checked, and a collected element has none.
			for _, input := range inputs {
				if r.catalog[input] == nil || !isNumeric(r.catalog.latest(input)) {
					err = errors.New(input + " is not a number in the catalog")
				}
				err = cmp.Or(err, visit(input))
			}
		}
		checked[name] = err
		return err
	}
	for _, p := range r.proposals {
		if p.Formula != "" {
			r.found.check(p.placeOf("formula"), visit(p.Name))
		}
	}
}
