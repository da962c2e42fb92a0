package elements

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

const (
	maxRecipients   = 5000
	maxTemplateRows = 200_000
	// recipientIdentifier has each recipient's name as its value, so that each can report its own share of one thing.
	recipientIdentifier = "recipient"
)

type requestDefinition struct {
	Name         string            `yaml:"name"`
	Period       string            `yaml:"period"`
	Due          string            `yaml:"due"`
	Instructions string            `yaml:"instructions"`
	Elements     OneOrMany[string] `yaml:"elements"`
	Identifiers  keyChoices        `yaml:"identifiers"`
	// Open are the identifiers whose values the recipients supply.
	Open       OneOrMany[string]     `yaml:"open"`
	Recipients []recipientDefinition `yaml:"recipients"`
}

type recipientDefinition struct {
	Name        string                `yaml:"name"`
	Elements    OneOrMany[string]     `yaml:"elements"`
	Identifiers OneOrMany[keyChoices] `yaml:"identifiers"`
}

// Make issues a template for each recipient of a YAML definition. Making a
// request again changes only the templates whose rows differ.
func (s *Service) Make(ctx context.Context, by model.Caller, definition io.Reader) (*model.ElementRequest, error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	text, err := ReadDefinition(definition)
	if err != nil {
		return nil, err
	}
	request, err := DecodeYAML[requestDefinition](text)
	if err != nil {
		return nil, err
	}
	asked, err := request.check()
	if err != nil {
		return nil, err
	}
	err = s.Change(ctx, func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
		all, err := ReadCatalog(ctx, conn)
		if err != nil {
			return err
		}
		if err := request.store(ctx, conn, asked, by); err != nil {
			return err
		}
		var found Problems
		chosen := map[string][]model.Element{} // A mask is tried on the whole catalog, so each list is resolved once.
		for _, recipient := range request.Recipients {
			wanted := recipient.Elements
			if wanted == nil {
				wanted = request.Elements
			}
			list := fmt.Sprintf("%q", wanted)
			if _, known := chosen[list]; !known {
				chosen[list] = all.chooseDuring(wanted, asked, &found)
			}
			if issued := request.templateFor(recipient, chosen[list], &found); found.Count == 0 {
				if err := issued.store(ctx, conn); err != nil {
					return err
				}
			}
		}
		return found.Err()
	})
	if err != nil {
		return nil, err
	}
	list, err := s.Requests(ctx, by, request.Name)
	if err != nil {
		return nil, err
	}
	return &list.Requests[0], nil
}

func (r requestDefinition) check() (Period, error) {
	var found Problems
	found.Check("name", messages.CheckID("a request's name", r.Name))
	asked, err := ParsePeriod(r.Period)
	found.Check("period", err)
	if _, err := time.Parse(time.DateOnly, r.Due); err != nil && r.Due != "" {
		found.Add("due: %q is not a date such as 2024-10-15", r.Due)
	}
	if strings.ContainsRune(r.Instructions, 0) {
		found.Add("instructions: they hold a NUL character")
	}
	if len(r.Recipients) == 0 || len(r.Recipients) > maxRecipients {
		found.Add("recipients: name from 1 to %d", maxRecipients)
	}
	seen := map[string]bool{}
	for _, recipient := range r.Recipients {
		found.Check("recipients", messages.CheckID("a recipient's name", recipient.Name))
		// Each gets a file, and many file systems ignore case.
		if seen[strings.ToLower(recipient.Name)] {
			found.Add("recipients: %s is there twice", recipient.Name)
		}
		seen[strings.ToLower(recipient.Name)] = true
	}
	return asked, found.Err()
}

// store leaves none of the request's templates current, and makes room for its period's values.
func (r requestDefinition) store(ctx context.Context, conn *pgx.Conn, asked Period, by model.Caller) error {
	var recipients []string
	for _, recipient := range r.Recipients {
		recipients = append(recipients, recipient.Name)
	}
	partition := sqltext.Name("element_values_" + asked.Label)
	var earlier string
	var abandoned []string
	var partitioned bool
	err := conn.QueryRow(ctx, `
		WITH retired AS (UPDATE element_templates SET current = false WHERE request = $1 AND current)
		INSERT INTO element_requests VALUES ($1, $2, $3, $4, nullif($5, '')::date, $6, $7)
		ON CONFLICT (name) DO UPDATE SET due = excluded.due, instructions = excluded.instructions
		RETURNING period, to_regclass($9) IS NOT NULL,
			ARRAY(SELECT recipient FROM element_segments WHERE request = $1 AND state IN ('stored', 'archived') AND recipient <> ALL ($8))`,
		r.Name, asked.Label, asked.Start, asked.End, r.Due, r.Instructions, by.Name, recipients, partition).Scan(&earlier, &partitioned,
		&abandoned)
	switch {
	case err != nil:
		return err
	case earlier != asked.Label:
		return model.Conflict("the request %s is for %s: give the one for %s another name", r.Name, earlier, asked.Label)
	case len(abandoned) > 0:
		return model.Conflict("%s has answered, and is no longer among the recipients: put it back, or drop its segment",
			strings.Join(abandoned, ", "))
	case partitioned:
		return nil
	}
	// Attaching, unlike creating a partition outright, waits for no reader.
	_, err = conn.Exec(ctx,
		fmt.Sprintf(`CREATE TABLE %s (LIKE element_values); ALTER TABLE element_values ATTACH PARTITION %[1]s FOR VALUES IN (%s)`,
			partition, sqltext.Text(asked.Label)))
	return err
}
