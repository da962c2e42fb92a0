package hds

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// ErrWouldLeak means that Expose refused a change that would let patterns get round a withheld column.
var ErrWouldLeak = errors.New("patterns could read what is withheld")

// ExposeRequest changes what patterns may read. Names are exact, as the catalog has them.
type ExposeRequest struct {
	// Tables are tables or views of the base schema.
	Tables []string
	// Withhold are columns to hide, in each of the tables that has them.
	Withhold []string
	// Allow are columns to show that would otherwise stay withheld.
	Allow []string
	// Remove hides the tables altogether. It goes with neither Withhold nor Allow.
	Remove bool
}

// Validate refuses a request that contradicts itself, without connecting.
func (r ExposeRequest) Validate() error {
	if len(r.Tables) == 0 {
		return errors.New("name at least one table")
	}
	if r.Remove && len(r.Withhold)+len(r.Allow) > 0 {
		return errors.New("removing a table hides all of its columns, so none can be withheld or allowed with it")
	}
	for _, column := range r.Withhold {
		if slices.Contains(r.Allow, column) {
			return fmt.Errorf("column %q is both withheld and allowed", column)
		}
	}
	return nil
}

// Expose applies the whole request or none of it. A table exposed for the first
// time shows all but its generated keys, and one exposed again keeps hidden what
// was hidden. It refuses a change after which a view, a partition or a parent
// table would show what is withheld; but a validation view is withdrawn instead.
func Expose(ctx context.Context, adminURL string, setup Setup, request ExposeRequest) error {
	if err := request.Validate(); err != nil {
		return err
	}
	return inInitialisedHDS(ctx, adminURL, setup, func(s session) error {
		// Two changes that are each safe could leak together, so they take turns. This lock
		// conflicts with itself and with no read or load, and no pattern has the right to take it.
		turn := pgx.Identifier{s.Base, "personal_auto_policy"}.Sanitize()
		if _, err := s.tx.Exec(ctx, "LOCK TABLE "+turn+" IN SHARE UPDATE EXCLUSIVE MODE"); err != nil {
			return err
		}
		earlierLeaks, err := query[leak](ctx, s, "leaks.sql")
		if err != nil {
			return err
		}
		plan, err := request.plan(ctx, s)
		if err != nil {
			return err
		}
		if err := apply(ctx, s, plan); err != nil {
			return err
		}
		if err := request.withdrawValidationViews(ctx, s); err != nil {
			return err
		}
		return request.refuseLeaks(ctx, s, earlierLeaks)
	})
}

func apply(ctx context.Context, s session, plan []change) error {
	for _, change := range plan {
		if _, err := s.tx.Exec(ctx, change.sql(s.names)); err != nil {
			return fmt.Errorf("change the grants on %q, which %q owns: %w", change.Table, change.Owner, err)
		}
	}
	return confirm(ctx, s, plan)
}

// withdrawValidationViews hides those that read what is now withheld: the carrier did not ask for
// them, so they must not stand in its way. One that the request names is refused like any view.
func (r ExposeRequest) withdrawValidationViews(ctx context.Context, s session) error {
	leaks, err := query[leak](ctx, s, "leaks.sql")
	if err != nil || len(leaks) == 0 {
		return err
	}
	relations, err := relationsByName(ctx, s)
	if err != nil {
		return err
	}
	var plan []change
	for _, found := range leaks {
		if view := relations[found.Table]; view.Validation && !slices.Contains(r.Tables, view.Table) {
			plan = append(plan, change{relation: view})
		}
	}
	return apply(ctx, s, plan)
}

// change is a relation, and the columns that are to be readable in it.
type change struct {
	relation
	wanted []string
}

func (r ExposeRequest) plan(ctx context.Context, s session) ([]change, error) {
	relations, err := relationsByName(ctx, s)
	if err != nil {
		return nil, err
	}
	var plan []change
	var columns []string
	for _, table := range r.Tables {
		found, exists := relations[table]
		if !exists {
			return nil, fmt.Errorf("schema %q has no table or view %q; datacall expose, alone, lists them", s.Base, table)
		}
		wanted := r.wantedOf(found)
		if len(wanted) == 0 && !r.Remove {
			return nil, fmt.Errorf("no column of %q would be readable: allow one, or remove the table", table)
		}
		plan = append(plan, change{relation: found, wanted: wanted})
		columns = slices.Concat(columns, found.Readable, found.Withheld)
	}
	// A misspelt name must not pass, for the column that was meant would be exposed.
	for _, column := range slices.Concat(r.Withhold, r.Allow) {
		if !slices.Contains(columns, column) {
			return nil, fmt.Errorf("there is no column %q in %s", column, strings.Join(r.Tables, " or "))
		}
	}
	return plan, nil
}

func (r ExposeRequest) wantedOf(found relation) []string {
	if r.Remove {
		return nil
	}
	hidden := found.Private
	if found.Exposed.Exposed {
		hidden = found.Withheld
	}
	return slices.DeleteFunc(slices.Concat(found.Readable, found.Withheld), func(column string) bool {
		return slices.Contains(r.Withhold, column) || (slices.Contains(hidden, column) && !slices.Contains(r.Allow, column))
	})
}

// sql grants by column, never by table, so that a column added later starts out withheld.
func (c change) sql(n names) string {
	table, grantee := pgx.Identifier{n.Base, c.Table}.Sanitize(), quoteIdentifier(n.Pattern.Name)
	revoke := fmt.Sprintf("REVOKE ALL ON %s FROM %s;", table, grantee)
	if len(c.wanted) == 0 {
		return revoke
	}
	var columns []string
	if c.Kind != KindView {
		// Record isolation tells rows apart by these.
		columns = []string{"tableoid", "ctid"}
	}
	for _, column := range c.wanted {
		columns = append(columns, quoteIdentifier(column))
	}
	return revoke + fmt.Sprintf("GRANT SELECT (%s) ON %s TO %s;", strings.Join(columns, ", "), table, grantee)
}

// confirm reads the privileges back, because a GRANT or REVOKE without the right only warns.
func confirm(ctx context.Context, s session, plan []change) error {
	relations, err := relationsByName(ctx, s)
	if err != nil {
		return err
	}
	for _, change := range plan {
		now := relations[change.Table]
		if extra := without(now.Readable, change.wanted); len(extra) > 0 {
			return fmt.Errorf("patterns could still read %s of %q, through a grant that is not this administrator's to the pattern role: "+
				"as %q, revoke it from PUBLIC or whichever role holds it", strings.Join(extra, ", "), change.Table, change.Owner)
		}
		if len(without(change.wanted, now.Readable)) > 0 {
			return fmt.Errorf("the administrator may not grant access to %q: connect as its owner %q, or as a member of that role", change.Table, change.Owner)
		}
		if len(change.wanted) == 0 && len(now.Ancestors) > 0 {
			return fmt.Errorf("the rows of %q would stay readable through %s: remove that too", change.Table, strings.Join(now.Ancestors, " and "))
		}
	}
	return nil
}

func relationsByName(ctx context.Context, s session) (map[string]relation, error) {
	relations, err := query[relation](ctx, s, "relations.sql")
	byName := make(map[string]relation, len(relations))
	for _, found := range relations {
		byName[found.Table] = found
	}
	return byName, err
}

func without(columns, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(columns), func(column string) bool { return slices.Contains(unwanted, column) })
}

// leak is a row of leaks.sql: an exposed table or view that shows what is withheld elsewhere.
type leak struct {
	Table   string
	Problem string
}

// refuseLeaks lets pass only an earlier leak in a table that the request does
// not name, so that several can be closed one at a time.
func (r ExposeRequest) refuseLeaks(ctx context.Context, s session, earlier []leak) error {
	leaks, err := query[leak](ctx, s, "leaks.sql")
	if err != nil {
		return err
	}
	var refused strings.Builder
	for _, found := range leaks {
		if !slices.Contains(earlier, found) || slices.Contains(r.Tables, found.Table) {
			refused.WriteString("\n  " + found.Problem)
		}
	}
	if refused.Len() == 0 {
		return nil
	}
	return fmt.Errorf("%w:%s\nNothing was changed. Redefine or remove the one that shows it, withhold the column in both, or expose the column itself",
		ErrWouldLeak, refused.String())
}
