package feeds

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/yamlfile"
	"github.com/datacall/datacall/worker/feeds/draft"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

const maxDefinitionBytes = 4 << 20

// Apply checks a definition, in YAML or in a workbook, and stores it as the feed's
// next version. The feeds that extend it get a new version too, or none does.
func (s *Service) Apply(ctx context.Context, by model.Caller, file model.Upload) (*model.AppliedFeed, error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	text, sheet, err := readDefinition(file)
	if err != nil {
		return nil, model.Invalid("%v", err)
	}
	var applied *model.AppliedFeed
	err = s.changeFeeds(ctx, func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) (err error) {
		applied, err = s.apply(ctx, tx, conn, by, text)
		return err
	})
	if cell := placeIn(sheet, err); cell != "" {
		err = model.Invalid("%s: %v", cell, err)
	}
	return applied, explain(err)
}

// changeFeeds makes changes to definitions take turns, since one can reach many feeds. Runs are not held up.
func (s *Service) changeFeeds(ctx context.Context, change loads.Work) error {
	return s.loads.Transact(ctx, "feeds", func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, `LOCK TABLE feed_versions IN EXCLUSIVE MODE`); err != nil {
			return err
		}
		return change(ctx, tx, conn)
	})
}

func readDefinition(file model.Upload) (text string, sheet *draft.Sheet, err error) {
	if file.Body == nil {
		return "", nil, errors.New("the request has no definition")
	}
	data, err := yamlfile.Read(file.Body, maxDefinitionBytes)
	if err != nil {
		return "", nil, err
	}
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		sheet, err = draft.ReadSheet(data, func(text string) error {
			_, err := parse(text)
			return err
		})
		if err != nil {
			return "", nil, err
		}
		return sheet.YAML, sheet, nil
	}
	text, err = yamlfile.Text(data)
	return text, nil, err
}

// placeIn names the cell that an error is about, if it is about one.
func placeIn(sheet *draft.Sheet, err error) string {
	if sheet == nil {
		return ""
	} else if fault, ok := errors.AsType[*mapping.Error](err); ok {
		return sheet.Cell(fault.Field, fault.Setting)
	} else if fault, ok := errors.AsType[*settingError](err); ok {
		return sheet.Cell("", fault.key)
	} else if fault, ok := errors.AsType[*bulk.Refusal](err); ok && fault.Missing {
		return sheet.Cell("", "table")
	}
	return ""
}

func explain(err error) error {
	if fault, ok := errors.AsType[*settingError](err); ok {
		return model.Invalid("%v", fault)
	}
	return loads.Explain(err)
}

// apply stores one definition, and then its extenders.
func (s *Service) apply(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn, by model.Caller, text string) (*model.AppliedFeed, error) {
	d, err := s.resolve(ctx, conn, text)
	if err != nil {
		return nil, err
	}
	resolved, err := d.text()
	if err != nil {
		return nil, err
	}
	if d.Extends != "" {
		if _, err := parse(resolved); err != nil {
			return nil, model.Invalid("together with its template: %v", err)
		}
	}
	previous, err := read(ctx, conn, d.Name, 0)
	if isMissing(err) {
		previous = &stored{Definition: new(Definition)}
	} else if err != nil {
		return nil, err
	}
	applied := &model.AppliedFeed{Name: d.Name, Version: previous.version}
	applied.Changed = previous.text != text || previous.resolved != resolved
	if !applied.Changed {
		return applied, nil
	}
	var extenders []string
	tx.Queue(`WITH feed AS (
			INSERT INTO feeds (name, version, extends) VALUES ($1, 1, $2)
			ON CONFLICT (name) DO UPDATE SET version = feeds.version + 1, extends = $2, removed = false RETURNING version)
		INSERT INTO feed_versions SELECT $1, version, $3, $4, $5 FROM feed RETURNING version`, d.Name, d.Extends, text, resolved, by.Name).
		QueryRow(func(row pgx.Row) error { return row.Scan(&applied.Version) })
	tx.Queue(`SELECT array_agg(definition ORDER BY name) FROM feeds JOIN feed_versions USING (name, version) WHERE extends = $1
		AND NOT removed`, d.Name).
		QueryRow(func(row pgx.Row) error { return row.Scan(&extenders) })
	s.reschedule(tx, previous.Definition, d, time.Now())
	tx.OnCommit(func() { s.loads.Announce(d.Name) })
	if err := tx.Flush(ctx); err != nil {
		return nil, err
	}
	for _, extender := range extenders {
		child, err := s.apply(ctx, tx, conn, by, extender)
		if refusal, ok := errors.AsType[*model.Error](explain(err)); ok {
			broken, _ := parseStored(extender) // It parsed when it was applied.
			return nil, model.Invalid("this would break the feed %s, which extends it: %v", broken.Name, refusal)
		} else if err != nil {
			return nil, err
		} else if child.Changed {
			applied.Extenders = append(append(applied.Extenders, child.Name), child.Extenders...)
		}
	}
	return applied, nil
}

// resolve fills in a definition's template, and checks the whole against the configuration and the tables.
func (s *Service) resolve(ctx context.Context, conn *pgx.Conn, text string) (*Definition, error) {
	d, err := parse(text)
	if err != nil {
		return nil, model.Invalid("%v", err)
	} else if messages.CheckID("name", d.Name) != nil {
		return nil, &settingError{"name", errors.New("a feed needs one, of 1 to 64 letters, digits, _ or -")}
	}
	if d.Extends != "" {
		if err := messages.CheckID("extends", d.Extends); err != nil {
			return nil, &settingError{"extends", err}
		}
		var circular bool
		err := conn.QueryRow(ctx,
			`WITH RECURSIVE above (name) AS (SELECT $1::text UNION SELECT extends FROM feeds JOIN above USING (name) WHERE NOT removed)
			SELECT $2 IN (TABLE above)`, d.Extends, d.Name).Scan(&circular)
		if err != nil {
			return nil, err
		} else if circular {
			return nil, &settingError{"extends", fmt.Errorf("%s would extend itself", d.Name)}
		}
		base, err := read(ctx, conn, d.Extends, 0)
		if isMissing(err) {
			return nil, &settingError{"extends", fmt.Errorf("%w: apply it first", err)}
		} else if err != nil {
			return nil, err
		}
		d, err = extend(base.resolved, text)
		if err != nil {
			return nil, model.Invalid("%v", err)
		}
	}
	if d.Template {
		return d, nil
	}
	if err := s.check(d); err != nil {
		return nil, err
	}
	spec, err := s.spec(&stored{Definition: d}, model.FeedRun{})
	if err != nil {
		return nil, err
	}
	return d, s.loads.Rehearse(ctx, conn, spec, d.Layout)
}

// Remove stops a feed. Its rows and its runs stay.
func (s *Service) Remove(ctx context.Context, by model.Caller, name string) (*model.FeedStatus, error) {
	if err := by.Need(model.Admin); err != nil {
		return nil, err
	}
	feed, err := s.Show(ctx, by, name, 0)
	if err != nil {
		return nil, err
	} else if len(feed.Held) > 0 {
		return nil, model.Conflict("run %d of %s is held: accept or reject it first", feed.Held[0], name)
	}
	return &feed.FeedStatus, s.changeFeeds(ctx, func(ctx context.Context, tx *ledger.Tx, conn *pgx.Conn) error {
		var extenders []string
		if err := conn.QueryRow(ctx, `SELECT array_agg(name ORDER BY name) FROM feeds WHERE extends = $1 AND NOT removed`,
			name).Scan(&extenders); err != nil {
			return err
		} else if len(extenders) > 0 {
			return model.Conflict("%s is extended by %s", name, strings.Join(extenders, ", "))
		}
		tx.Queue(`UPDATE feeds SET removed = true, next_run = NULL WHERE name = $1`, name)
		loads.Expect(tx, name, nil, time.Time{})
		tx.Unschedule(jobSchedule, name)
		return nil
	})
}
