package elements

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
)

// templateColumns are a template's own. The identifiers go between the description and the value.
var templateColumns = []string{"element", "description", "value", "unit", "instructions", "template"}

// template is the rows that one recipient is asked to fill in.
type template struct {
	id, request, recipient, period string
	current                        bool
	elements                       []client.Element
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
	_, err := conn.Exec(ctx, `INSERT INTO element_templates VALUES ($1, $2, $3, true, $4, $5, $6, $7) ON CONFLICT (id) DO UPDATE SET current = true`,
		t.newID(), t.request, t.recipient, names, versions, t.keys, t.rows)
	return err
}

func readTemplate(ctx context.Context, db querier, id string) (*template, error) {
	t := &template{id: id}
	err := db.QueryRow(ctx, `SELECT request, recipient, (SELECT period FROM element_requests WHERE name = request), current, keys, row_count, (
			SELECT json_agg(definition ORDER BY position)
			FROM unnest(elements, versions) WITH ORDINALITY AS asked (name, version, position) JOIN element_versions USING (name, version))
		FROM element_templates WHERE id = $1`, id).Scan(&t.request, &t.recipient, &t.period, &t.current, &t.keys, &t.rows, &t.elements)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, client.Invalid("the template %.200q was not issued here", id)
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

// Template writes a recipient's current template, as xlsx or CSV.
func (s *Service) Template(ctx context.Context, by client.Caller, name, recipient string, format tabular.Format, w io.Writer) error {
	if err := by.Need(client.Admin); err != nil {
		return err
	}
	list, err := s.requests(ctx, name, recipient)
	if err != nil {
		return err
	}
	if len(list) == 0 {
		return client.NotFound("there is no request %q with the recipient %q", name, recipient)
	}
	request := list[0]
	issued, err := readTemplate(ctx, s.ledger.LongPool(), request.Recipients[0].Template)
	if err != nil {
		return err
	}
	form := issued.form()
	if format == tabular.CSV {
		return form.WriteCSV(w)
	}
	form.Instructions = append([]string{"For " + recipient + "."}, request.Instructions...)
	return refusal(form.WriteXLSX(w))
}

func (t *template) form() tabular.Form {
	const before = 2
	identifiers := t.identifiers()
	form := tabular.Form{Columns: slices.Concat(templateColumns[:before], identifiers, templateColumns[before:]), Answer: before + len(identifiers)}
	for i := range identifiers {
		form.Entry = append(form.Entry, before+i)
	}
	for _, element := range t.elements {
		rule := cellRule(element)
		section := tabular.FormSection{Rule: rule}
		for _, packed := range t.keys[groupOf(element)] {
			key := packed.values()
			row, hint := append(make([]string, 0, len(form.Columns)), element.Name, element.Description), rule.Hint
			for _, name := range identifiers {
				value, has := key[name]
				if row = append(row, value); has && value == "" {
					hint += " Copy this row for each " + name + "."
				}
			}
			section.Rows = append(section.Rows, append(row, "", element.Unit, hint, t.id))
		}
		form.Sections = append(form.Sections, section)
	}
	return form
}

func cellRule(e client.Element) tabular.CellRule {
	rule := tabular.CellRule{Type: string(e.Type), Min: e.Min, Max: e.Max, Choices: e.In}
	switch e.Type {
	case client.Number:
		rule.Type, rule.Hint = "numeric", "A number"
	case client.Integer:
		rule.Hint = "A whole number"
	case client.Date:
		rule.Hint = "A date, as YYYY-MM-DD"
	case client.Boolean:
		rule.Type, rule.Hint, rule.Choices = "text", "yes or no", []string{"yes", "no"}
	case client.Text:
		rule.Hint = "Text"
	}
	if inPercent(e) {
		rule.Type, rule.Hint = "text", rule.Hint+" such as 5 or 5%"
	}
	for _, part := range [][2]string{
		{", in ", e.Unit}, {", at least ", e.Min}, {", at most ", e.Max}, {", one of: ", strings.Join(e.In, ", ")}, {", matching ", e.Pattern},
	} {
		if part[1] != "" {
			rule.Hint += part[0] + part[1]
		}
	}
	if rule.Hint += "."; e.Required {
		rule.Hint += " Required."
	}
	return rule
}

// instructionsFor puts the request's own words between what it is and how to answer.
func instructionsFor(request client.ElementRequest, own string) []string {
	lines := []string{fmt.Sprintf("Request %s, for the period %s. Due: %s.", request.Name, request.Period, cmp.Or(request.Due, "no date set"))}
	if own = strings.TrimSpace(own); own != "" {
		lines = append(lines, strings.Split(own, "\n")...)
	}
	return append(lines,
		"Put each answer in the value column, in the unit that its row shows.",
		"Leave a value blank if it is not known. Blank is not zero: enter 0 for none.",
		"You may sort whole rows, and add columns with headings of your own. Leave the other cells as they are.",
		"To correct an answer, send the whole sheet again: it replaces all of the earlier one.")
}
