package hds

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/registry"
)

// ErrNotInitialised means that the database lacks the roles, schemas or tables that Init makes.
var ErrNotInitialised = errors.New("the HDS is not set up for these roles and schemas: run datacall init")

// Kind says what sort of relation a name in the base schema is.
type Kind string

// The kinds. A partitioned table and its partitions are tables.
const (
	KindTable            Kind = "table"
	KindForeignTable     Kind = "foreign table"
	KindView             Kind = "view"
	KindMaterializedView Kind = "materialized view"
)

// Exposed is what patterns may read of one table or view. Readable and Withheld
// together are all of its columns, in order, and neither is nil.
type Exposed struct {
	Table    string   `json:"table"`
	Kind     Kind     `json:"kind"`
	Exposed  bool     `json:"exposed"`
	Readable []string `json:"readable"`
	Withheld []string `json:"withheld"`
	// Subject are the columns that stand for one policyholder, as table.column if they are another table's.
	Subject []string `json:"subject,omitempty" db:"-"`
	// NoSubject marks a table that describes no policyholder.
	NoSubject bool `json:"no_subject,omitempty" db:"-"`
}

// relation is a row of relations.sql.
type relation struct {
	Exposed
	// Generated are the keys that the table fills itself, Texts the columns of text, and Flags the booleans.
	Generated, Texts, Flags []string
	// Computed has an entry for each column that a generated column is made from.
	Computed []struct{ Column, Source string }
	// Ancestors are the exposed tables through which its rows can be read.
	Ancestors []string
	Owner     string
	// Sampleable means that the administrator can safely read some of its rows.
	Sampleable bool
	// Validation is set on the validation views that Init keeps.
	Validation bool
}

// Exposure lists every table and view of the base schema, by name, with what the pattern role can really read of it.
func Exposure(ctx context.Context, adminURL string, setup Setup) ([]Exposed, error) {
	var listing []Exposed
	err := inInitialisedHDS(ctx, adminURL, setup, func(s session) error {
		definitions, err := registry.PublicDefinitions(ctx, s.tx)
		if err != nil {
			return err
		}
		relations, err := query[relation](ctx, s, "relations.sql")
		for _, found := range relations {
			definition := definitions.Merge(found.Table)
			found.Subject, found.NoSubject = subjectOf(definition), definition.NoSubject
			listing = append(listing, found.Exposed)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list what is exposed: %w", err)
	}
	return listing, nil
}

func subjectOf(table edits.Table) []string {
	if table.SubjectFrom == nil {
		return table.Subject
	}
	var qualified []string
	for _, column := range table.Subject {
		qualified = append(qualified, table.SubjectFrom.Table+"."+column)
	}
	return qualified
}

// inInitialisedHDS runs work in one transaction of the administrator's.
func inInitialisedHDS(ctx context.Context, adminURL string, setup Setup, work func(session) error) error {
	if err := setup.Schemas.Validate(); err != nil {
		return err
	}
	pattern, err := parseLogin("pattern", setup.PatternURL)
	if err != nil {
		return err
	}
	return asAdministrator(ctx, adminURL, func(conn *pgx.Conn) error {
		return inSession(ctx, conn, names{Schemas: setup.Schemas, Pattern: pattern}, func(s session) error {
			found, err := query[struct{}](ctx, s, "initialised.sql")
			if err != nil {
				return err
			}
			if len(found) == 0 {
				return ErrNotInitialised
			}
			return work(s)
		})
	})
}
