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

	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// Apply adds a catalog file's new elements and versions, all or none. Elements that it does not name stay.
func (s *Service) Apply(
	ctx context.Context, by model.Caller, file model.Upload, options model.CatalogOptions,
) (*model.CatalogChange, error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	r := &revision{change: model.CatalogChange{DryRun: options.DryRun, Revised: []model.Element{}}}
	if err := r.read(file, options.Read); err != nil {
		return nil, Refusal(err)
	}
	return &r.change, s.Change(ctx, func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) (err error) {
		r.catalog, err = ReadCatalog(ctx, conn)
		if err != nil {
			return err
		}
		r.merge()
		if r.found.Count > 0 || options.DryRun {
			return r.found.Err()
		}
		tx.Queue(`INSERT INTO element_versions SELECT e->>'name', (e->'version')::integer, e, $2 FROM unnest($1::jsonb[]) AS e`, r.added,
			by.Name)
		return nil
	})
}

// revision is a catalog file on its way into the catalog.
type revision struct {
	proposals []proposal
	catalog   Catalog
	added     []model.Element
	change    model.CatalogChange
	found     Problems
}

type proposal struct {
	model.Element
	place, formulaPlace string
}

const maxCatalogEntries = 100_000

var errCatalogSize = model.Invalid("a catalog lists from 1 to %d elements", maxCatalogEntries)

func (r *revision) read(from model.Upload, settings string) error {
	file, err := newUpload(from, settings)
	if err != nil {
		return err
	}
	err = readEntries(file, &r.found, func(spelled entry) error {
		if len(r.proposals) == maxCatalogEntries {
			return errCatalogSize
		}
		element := entryReader{spelled, file.parsers, &r.found}.element()
		spelled.check(&element, &r.found)
		r.proposals = append(r.proposals, proposal{element, spelled.place, spelled.placeOf("formula")})
		return nil
	})
	if err == nil && len(r.proposals)+r.found.Count == 0 {
		return errCatalogSize
	}
	return cmp.Or(err, r.found.Err())
}

func (r *revision) merge() {
	slices.SortStableFunc(r.proposals, func(a, b proposal) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.Version-b.Version) })
	known := len(r.catalog)
	for i, p := range r.proposals {
		if i > 0 {
			if before := r.proposals[i-1]; before.Name == p.Name && (before.Version == 0 || before.Version == p.Version) {
				r.found.Add("%s: %s is also at %s: give each its own version", p.place, p.Name, before.place)
				continue
			}
		}
		r.found.Check(p.place, r.mergeOne(p.Element))
	}
	r.change.Added = len(r.catalog) - known
	r.checkFormulas()
	r.checkBounds()
}

func (r *revision) mergeOne(e model.Element) error {
	earlier := r.catalog[e.Name]
	if err := inheritScale(&e, earlier); err != nil {
		return err
	}
	// With no version given, it is the latest unless it differs from it.
	stated := e.Version != 0
	e.Version = cmp.Or(e.Version, len(earlier))
	if e.Version > 0 && e.Version <= len(earlier) {
		if reflect.DeepEqual(e, earlier[e.Version-1]) {
			r.change.Unchanged++
			return nil
		} else if stated {
			return fmt.Errorf("version %d of %s exists and differs, and a version never changes: make this version %d", e.Version, e.Name,
				len(earlier)+1)
		}
	} else if stated && e.Version != len(earlier)+1 {
		return fmt.Errorf("the next version of %s is %d, not %d", e.Name, len(earlier)+1, e.Version)
	}
	e.Version = len(earlier) + 1
	if e.Version > 1 {
		if err := checkSuccession(earlier[0], e); err != nil {
			return err
		}
		r.change.Revised = append(r.change.Revised, e)
	}
	r.catalog[e.Name], r.added = append(earlier, e), append(r.added, e)
	return nil
}

// inheritScale never guesses what a unit is worth: a wrong guess would be a figure that is out by a thousand.
func inheritScale(e *model.Element, earlier []model.Element) error {
	same := slices.IndexFunc(earlier, func(version model.Element) bool { return strings.EqualFold(version.Unit, e.Unit) })
	switch {
	case same >= 0 && (e.Scale == "" || e.Scale == ScaleOf(earlier[same])):
		e.Scale = earlier[same].Scale
	case same >= 0:
		return fmt.Errorf("%s has the unit %q with scale %s in version %d: a new scale needs a new unit", e.Name, e.Unit,
			ScaleOf(earlier[same]), same+1)
	case len(earlier) > 0 && isNumeric(*e) && e.Scale == "":
		return fmt.Errorf("%s changes its unit to %q, so it needs a scale: %q has scale %s, and a unit a thousand times that has a "+
			"thousand times the scale",
			e.Name, e.Unit, earlier[0].Unit, ScaleOf(earlier[0]))
	}
	return nil
}

// checkSuccession keeps the values of all versions fit for one column.
func checkSuccession(first, next model.Element) error {
	switch {
	case (first.Formula == "") != (next.Formula == ""):
		return fmt.Errorf("%s cannot change between collected and calculated: use a new name", next.Name)
	case first.Type != next.Type && (!isNumeric(first) || !isNumeric(next)):
		return fmt.Errorf("%s cannot change from %s to %s: use a new name", next.Name, first.Type, next.Type)
	case GroupOf(first) != GroupOf(next):
		return fmt.Errorf("%s cannot change its identifiers from [%s]: use a new name", next.Name, GroupOf(first))
	}
	return nil
}

// GroupOf names the identifiers that an element hangs on, whatever their order.
func GroupOf(e model.Element) string {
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
			inputs, _ := FormulaInputs(version.Formula) // It was checked, and a collected element has none.
			for _, input := range inputs {
				if r.catalog[input] == nil || !isNumeric(r.catalog.Latest(input)) {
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
			r.found.Check(p.formulaPlace, visit(p.Name))
		}
	}
}
