package hds

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/sqlexec/registry"
	"github.com/datacall/datacall/sqlexec/sqltext"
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
	// Subject are the columns that together stand for one policyholder, in each of the tables. Without any, that stays as it is.
	Subject []string
	// NoSubject says that the tables describe no policyholder.
	NoSubject bool
	// Remove hides the tables altogether. It goes with none of the columns above.
	Remove bool
}

func (r ExposeRequest) namesSubject() bool { return len(r.Subject) > 0 || r.NoSubject }

// Validate refuses a request that contradicts itself, without connecting.
func (r ExposeRequest) Validate() error {
	if len(r.Tables) == 0 {
		return errors.New("name at least one table")
	}
	if r.Remove && (len(r.Withhold)+len(r.Allow) > 0 || r.namesSubject()) {
		return errors.New("removing a table hides all of its columns, so none can be withheld, allowed or made its subject with it")
	}
	if r.NoSubject && len(r.Subject) > 0 {
		return errors.New("a table has columns as its subject, or none, and not both")
	}
	for _, column := range r.Withhold {
		if slices.Contains(r.Allow, column) {
			return fmt.Errorf("column %q is both withheld and allowed", column)
		}
	}
	return nil
}

// Expose applies the whole request or none of it. A table exposed for the first time shows all
// but its generated keys, what its pack withholds, and the columns that look personal, which
// are returned. One exposed again keeps hidden what was hidden, also if it was removed meanwhile. Expose refuses a change
// after which a view, a partition or a parent table would show what is withheld; but a validation view is withdrawn instead.
func Expose(ctx context.Context, adminURL string, setup Setup, request ExposeRequest) (personal []Personal, err error) {
	if err := request.Validate(); err != nil {
		return nil, err
	}
	err = inInitialisedHDS(ctx, adminURL, setup, func(s session) error {
		if err := run(ctx, s.tx.Conn(), s.names, "turn.sql"); err != nil {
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
		for _, change := range plan {
			personal = append(personal, change.personal...)
		}
		if err := apply(ctx, s, plan); err != nil {
			return err
		}
		if err := request.rememberWithheld(ctx, s, plan); err != nil {
			return err
		}
		if err := request.nameSubject(ctx, s); err != nil {
			return err
		}
		if err := request.withdrawValidationViews(ctx, s); err != nil {
			return err
		}
		return request.refuseLeaks(ctx, s, earlierLeaks)
	})
	return personal, err
}

func (r ExposeRequest) nameSubject(ctx context.Context, s session) error {
	if !r.namesSubject() {
		return nil
	}
	definitions, err := registry.PublicDefinitions(ctx, s.tx)
	if err != nil {
		return err
	}
	for _, table := range r.Tables {
		definitions.Subjects[table] = append([]string{}, r.Subject...)
	}
	return writeNamed(ctx, s, registry.KindSubjects, definitions.Subjects)
}

// rememberWithheld keeps what removing a table would lose, since the grants that it revokes are the only other record.
func (r ExposeRequest) rememberWithheld(ctx context.Context, s session, plan []change) error {
	if !r.Remove {
		return nil
	}
	withheld, err := registry.Withheld(ctx, s.tx)
	if err != nil {
		return err
	}
	for _, change := range plan {
		if change.Exposed.Exposed {
			withheld[change.Table] = change.Withheld
		}
	}
	return writeNamed(ctx, s, registry.KindWithheld, withheld)
}

// writeNamed replaces the document in which the carrier names some columns of each table.
func writeNamed(ctx context.Context, s session, kind registry.Kind, columns map[string][]string) error {
	document, err := quoteJSON(columns)
	if err != nil {
		return err
	}
	function := "FUNCTION datacall." + string(kind) + "_named()"
	_, err = s.tx.Exec(ctx, "CREATE OR REPLACE "+function+" RETURNS void LANGUAGE sql AS ''; COMMENT ON "+function+" IS "+document)
	return err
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
		view := relations[found.Table]
		if view.Validation && !slices.Contains(r.Tables, view.Table) {
			plan = append(plan, change{relation: view})
		}
	}
	return apply(ctx, s, plan)
}

// change is a relation, and the columns that are to be readable in it.
type change struct {
	relation
	wanted   []string
	personal []Personal
}

func (r ExposeRequest) plan(ctx context.Context, s session) ([]change, error) {
	relations, err := relationsByName(ctx, s)
	if err != nil {
		return nil, err
	}
	var columns []string
	for _, table := range r.Tables {
		found, exists := relations[table]
		if !exists {
			return nil, fmt.Errorf("schema %q has no table or view %q; datacall expose, alone, lists them", s.Base, table)
		}
		if lacking := without(r.Subject, found.columns()); len(lacking) > 0 {
			return nil, fmt.Errorf("there is no column %q in %s to be its subject", lacking[0], table)
		}
		columns = append(columns, found.columns()...)
	}
	// A misspelt name must not pass, for the column that was meant would be exposed.
	if lacking := without(slices.Concat(r.Withhold, r.Allow), columns); len(lacking) > 0 {
		return nil, fmt.Errorf("there is no column %q in %s", lacking[0], strings.Join(r.Tables, " or "))
	}

	var plan []change
	for _, table := range r.Tables {
		planned, err := r.changeOf(ctx, s, relations[table])
		if err != nil {
			return nil, err
		}
		plan = append(plan, planned)
	}
	return plan, nil
}

func (r relation) columns() []string { return slices.Concat(r.Readable, r.Withheld) }

func (r ExposeRequest) changeOf(ctx context.Context, s session, found relation) (planned change, err error) {
	planned.relation = found
	if r.Remove {
		return planned, nil
	}
	hidden := found.Withheld
	if !found.Exposed.Exposed {
		hidden, planned.personal, err = r.hiddenAtFirst(ctx, s, found)
		if err != nil {
			return planned, err
		}
	}
	hidden = slices.Concat(r.Withhold, without(hidden, r.Allow))
	for _, computed := range found.Computed {
		// One that patterns read already while its source is withheld has been allowed.
		wasUndecided := !found.Exposed.Exposed || slices.Contains(found.Readable, computed.Source)
		isNewlyHidden := wasUndecided && slices.Contains(hidden, computed.Source)
		if isNewlyHidden && !slices.Contains(hidden, computed.Column) && !slices.Contains(r.Allow, computed.Column) {
			hidden = append(hidden, computed.Column)
			planned.personal = append(planned.personal, Personal{found.Table, computed.Column, "a form of " + computed.Source})
		}
	}
	planned.wanted = without(found.columns(), hidden)
	if len(planned.wanted) == 0 {
		return planned, fmt.Errorf("no column of %q would be readable: name one with --allow, or remove the table", found.Table)
	}
	return planned, nil
}

// hiddenAtFirst returns the columns that a first exposure withholds, and why for those that only look personal.
func (r ExposeRequest) hiddenAtFirst(ctx context.Context, s session, found relation) ([]string, []Personal, error) {
	if found.Validation {
		return nil, nil, nil
	}
	packed, err := registry.Tables(ctx, s.tx)
	if err != nil {
		return nil, nil, err
	}
	earlier, err := registry.Withheld(ctx, s.tx)
	if err != nil {
		return nil, nil, err
	}
	hidden := slices.Concat(found.Generated, earlier[found.Table])
	decided := slices.Concat(hidden, r.Withhold, r.Allow)
	for _, table := range packed {
		if table.Name != found.Table {
			continue
		}
		hidden = slices.Concat(hidden, table.Withheld)
		for _, column := range table.Columns {
			decided = append(decided, column.Name)
		}
	}
	personal, err := findPersonal(ctx, s, found, without(found.columns(), decided))
	for _, each := range personal {
		hidden = append(hidden, each.Column)
	}
	return hidden, personal, err
}

// sql grants by column, never by table, so that a column added later starts out withheld.
func (c change) sql(n names) string {
	table, grantee := sqltext.Name(n.Base, c.Table), sqltext.Name(n.Pattern.Name)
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
		columns = append(columns, sqltext.Name(column))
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
			return fmt.Errorf(
				"the administrator may not grant access to %q: connect as its owner %q, or as a member of that role",
				change.Table,
				change.Owner,
			)
		}
		if len(change.wanted) == 0 && len(now.Ancestors) > 0 {
			return fmt.Errorf(
				"the rows of %q would stay readable through %s: remove that too",
				change.Table,
				strings.Join(now.Ancestors, " and "),
			)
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
	return fmt.Errorf(
		"%w:%s\nNothing was changed. Redefine or remove the one that shows it, withhold the column in both, or expose the column itself",
		ErrWouldLeak,
		refused.String(),
	)
}
