package elements

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/model"
)

// template is the rows that one recipient is asked to fill in.
type template struct {
	id, request, recipient, period string
	current                        bool
	elements                       []model.Element
	// keys are the rows of the elements of each [groupOf].
	keys map[string][]packedKey
	rows int
}

// newID makes the id that is on every row, so that it survives sorting and saving as CSV. It follows
// from the rows, and ends in letters, which dragging a cell down does not count up.
func (t *template) newID() string {
	const letters = 10
	hash := sha256.New()
	for _, element := range t.elements {
		fmt.Fprintln(hash, element.Name, element.Version)
	}
	_ = json.NewEncoder(hash).Encode(t.keys) // It is all strings.
	sum := hash.Sum(nil)[:letters]
	for i := range sum {
		sum[i] = 'a' + sum[i]%26
	}
	return fmt.Sprintf("%s/%s/%s", t.request, t.recipient, sum)
}

func (t *template) store(ctx context.Context, conn *pgx.Conn) error {
	names, versions := make([]string, len(t.elements)), make([]int, len(t.elements))
	for i, element := range t.elements {
		names[i], versions[i] = element.Name, element.Version
	}
	_, err := conn.Exec(ctx,
		`INSERT INTO element_templates VALUES ($1, $2, $3, true, $4, $5, $6, $7) ON CONFLICT (id) DO UPDATE SET current = true`,
		t.newID(), t.request, t.recipient, names, versions, t.keys, t.rows)
	return err
}

func readTemplate(ctx context.Context, db Querier, id string) (*template, error) {
	t := &template{id: id}
	err := db.QueryRow(ctx,
		`SELECT request, recipient, (SELECT period FROM element_requests WHERE name = request), current, keys, row_count, (
			SELECT json_agg(definition ORDER BY position)
			FROM unnest(elements, versions) WITH ORDINALITY AS asked (name, version, position) JOIN element_versions USING (name, version))
		FROM element_templates WHERE id = $1`, id).Scan(&t.request, &t.recipient, &t.period, &t.current, &t.keys, &t.rows, &t.elements)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, model.Invalid("the template %.200q was not issued here", id)
	}
	return t, err
}

// identifiers are those of all its elements, in the order in which they first come.
func (t *template) identifiers() (names []string) {
	for _, element := range t.elements {
		for _, name := range element.Identifiers {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
