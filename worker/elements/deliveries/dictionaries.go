package deliveries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/rowsecurity"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/worker/elements"
	"github.com/datacall/datacall/worker/model"
)

// lookups takes the reported keys through a delivery's dictionaries, each once.
type lookups struct {
	*pivot
	// from joins the reported keys to each dictionary so far, and sql has what that makes of each identifier and group.
	from   string
	sql    map[string]string
	joined int
}

// object is the SQL for a JSON object of those of these identifiers and groups that a key has.
func (l *lookups) object(ctx context.Context, names []string) (string, error) {
	objects := make([]string, len(names))
	for i, name := range names {
		value, err := l.valueOf(ctx, name)
		if err != nil {
			return "", err
		}
		objects[i] = fmt.Sprintf("jsonb_strip_nulls(jsonb_build_object(%s, %s))", sqltext.Text(name), value)
	}
	return cmp.Or(strings.Join(objects, " || "), "'{}'::jsonb"), nil
}

// valueOf is the SQL for an identifier or a group, after any translation.
func (l *lookups) valueOf(ctx context.Context, name string) (value string, err error) {
	if value, known := l.sql[name]; known {
		return value, nil
	}
	value = fmt.Sprintf(`(known->>%s) COLLATE "C"`, sqltext.Text(name))
	if grouping, ok := l.Groups[name]; ok {
		value, err = l.valueOf(ctx, grouping.Of)
		if err != nil {
			return "", err
		}
		value, err = l.join(ctx, "group.sql", grouping.dictionary, grouping.Of, value)
		if err != nil {
			return "", err
		}
	}
	if changes, ok := l.Translate[name]; ok {
		value, err = l.join(ctx, "translate.sql", changes, name, value)
		if err != nil {
			return "", err
		}
	}
	l.sql[name] = value
	return value, nil
}

// join looks up the values of the key name, whose SQL is value, and returns the SQL of what they lead to.
func (l *lookups) join(ctx context.Context, file string, through dictionary, name, value string) (string, error) {
	l.joined++
	table := fmt.Sprint("lookup", l.joined)
	query := render(file, struct{ Table, From, To, Sources string }{
		sqltext.Name(l.schema, through.Table), sqltext.Name(through.Table, through.From), sqltext.Name(through.Table, through.To),
		"SELECT DISTINCT " + value + " AS source FROM " + l.from + " WHERE " + value + " IS NOT NULL",
	})
	err := rowsecurity.During(ctx, l.conn, l.schema, l.rowFilters, through.Table, func() error { return l.temporary(ctx, table, query) })
	if hidden, ok := errors.AsType[*rowsecurity.Refusal](err); ok {
		return "", model.Invalid("the dictionary for %s: %v", name, hidden)
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code[:2] == "42" {
		return "", model.Invalid("the dictionary for %s: %s", name, failure.Message)
	} else if err != nil {
		return "", err
	}
	rows, _ := l.conn.Query(ctx, "SELECT source, problem FROM pg_temp."+table+" WHERE problem IS NOT NULL ORDER BY source",
		pgx.QueryExecModeDescribeExec)
	var found elements.Problems
	var source, problem string
	if _, err := pgx.ForEachRow(rows, []any{&source, &problem}, func() error {
		found.Add("in the dictionary %s, the %s %q %s", through.Table, name, source, problem)
		return nil
	}); err != nil {
		return "", err
	}
	l.from += fmt.Sprintf(" LEFT JOIN pg_temp.%s ON %[1]s.source = %s", table, value)
	return table + ".target", found.Err()
}
