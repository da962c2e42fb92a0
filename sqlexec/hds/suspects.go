package hds

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/edits"
)

// suspectsView is what views.sql needs to know of one.
type suspectsView struct {
	View  string `json:"view"`
	Table string `json:"table"`
	// Shipped is the view's query with the edits that ship, and Own with the carrier's as well, if it has any.
	Shipped string `json:"shipped"`
	Own     string `json:"own,omitempty"`
}

// Suspects describes the suspects views, as JSON.
func (n names) Suspects() (string, error) {
	var views []suspectsView
	for _, table := range edits.Shipped() {
		source := pgx.Identifier{n.Base, table.Name}.Sanitize()
		view := suspectsView{View: table.Suspects.Name, Table: table.Name, Shipped: table.Suspects.SQL(source, table.Edits)}
		if own := n.own[table.Name]; len(own.Edits) > 0 {
			view.Own = table.Suspects.SQL(source, table.With(own).Edits)
		}
		views = append(views, view)
	}
	encoded, err := json.Marshal(views)
	return string(encoded), err
}

// ByWorker tells views.sql that it is to change only the suspects views that are current but for the carrier's edits.
func (n names) ByWorker() bool { return n.own != nil }

// RefreshSuspects brings the suspects views into line with the carrier's own edits,
// in conn's open transaction on the worker's role. It leaves only Postgres's catalog
// on that transaction's search path. A view that now reads a withheld column is no longer exposed.
func RefreshSuspects(ctx context.Context, conn *pgx.Conn, setup Setup) error {
	own, err := edits.Own(ctx, conn)
	if err != nil {
		return err
	}
	pattern, err := pgx.ParseConfig(setup.PatternURL)
	if err != nil {
		return errors.New("the pattern role's URL is not a valid libpq URL")
	}
	with := names{Schemas: setup.Schemas, Pattern: role{Name: pattern.User}, own: own}
	for _, file := range []string{"settings.sql", "views.sql"} {
		sql, err := with.render(file)
		if err != nil {
			return err
		}
		if _, err := conn.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}
