package quality

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/edits"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/registry"
	"github.com/datacall/datacall/worker/model"
)

// Apply replaces the carrier's own definition of each table that a file names, all or none.
// It tries each edit on the table's records first, since one that raises an error would fail every call.
func (s *Service) Apply(ctx context.Context, by model.Caller, text string) (*model.EditsApplied, error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	tables, err := edits.Parse(text)
	if err != nil {
		return nil, model.Invalid("%v", err)
	}

	applied := &model.EditsApplied{Removed: []string{}}
	err = s.transact(ctx, func(conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, `LOCK TABLE datacall.edit_tables IN EXCLUSIVE MODE`); err != nil {
			return err
		}
		before, err := registry.Definitions(ctx, conn)
		if err != nil {
			return err
		}
		for _, table := range tables {
			applied.Removed = append(applied.Removed, removedEdits(before.Own[table.Name], table)...)
			if table.IsEmpty() {
				// This must work for a table that has been dropped.
				if _, err := conn.Exec(ctx, `DELETE FROM datacall.edit_tables WHERE table_name = $1`, table.Name); err != nil {
					return err
				}
				if before.Own[table.Name].Name != "" {
					continue
				}
			}
			checked, err := s.store(ctx, conn, by, table, before.Packed[table.Name])
			if err != nil {
				return err
			}
			applied.Tables = append(applied.Tables, *checked)
		}
		return hds.RefreshSuspects(ctx, conn, s.setup)
	})
	return applied, err
}

func removedEdits(before, after edits.Table) (removed []string) {
	for _, edit := range before.Edits {
		if !slices.ContainsFunc(after.Edits, func(kept edits.Edit) bool { return kept.ID == edit.ID }) {
			removed = append(removed, before.Name+": "+edit.ID)
		}
	}
	return removed
}

func (s *Service) store(ctx context.Context, conn *pgx.Conn, by model.Caller, written, packed edits.Table) (*model.CheckedTable, error) {
	found, err := s.describe(ctx, conn, written.Name)
	if err != nil {
		return nil, err
	}
	if found.Parent != "" {
		return nil, model.Invalid(
			"%s is part of %s: name the table at the top, whose edits hold for all its parts",
			written.Name,
			found.Parent,
		)
	}
	if err := cmp.Or(written.ValidateAddition(packed), written.ValidateColumns(found.Columns)); err != nil {
		return nil, model.Invalid("%s: %v", written.Name, err)
	}
	table, err := hds.Normalize(ctx, conn, s.setup.Schemas, written)
	if err != nil {
		return nil, refusal(err)
	}
	checked, err := s.count(ctx, conn, table)
	if err != nil || table.IsEmpty() {
		return checked, err
	}
	_, err = conn.Exec(ctx, `INSERT INTO datacall.edit_tables VALUES ($1, $2, $3)
		ON CONFLICT (table_name) DO UPDATE SET (definition, applied_by, applied_at) = ($2, $3, now())
		WHERE edit_tables.definition <> $2`, table.Name, table, by.Name)
	return checked, err
}
