package script

import (
	"fmt"
	"slices"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/sqltext"
)

// Explain is the script of each result set's explain query. The statement has its set's number.
const Explain = "explain"

// explainSources are those of the result sets that have an explain query.
func explainSources(p *messages.Pattern) (sources []source) {
	for i, spec := range p.Results {
		if spec.Explain != "" {
			sources = append(sources, source{name: Explain, sql: spec.Explain, numberedAfter: i})
		}
	}
	return sources
}

// checkExplains refuses an explain query that is anything but one query.
func checkExplains(p *messages.Pattern, site Site) error {
	for _, source := range explainSources(p) {
		drafts := slices.Collect(source.statements(site))
		isOneQuery := len(drafts) == 1 && drafts[0].Kind == Query && drafts[0].words.scratchUse(Query).table == nil
		if !isText(source.sql) || !isOneQuery {
			return fmt.Errorf(
				"the explain of result set %d must be one query: put anything that it needs first in setup",
				source.numberedAfter+1,
			)
		}
	}
	return nil
}

// CompileExplain returns the statements of setup, and then the explain query of a result set, counted from 0.
func CompileExplain(p *messages.Pattern, args messages.Arguments, site Site, set int) ([]Statement, error) {
	if err := checkExplains(p, site); err != nil {
		return nil, err
	}
	query := source{name: Explain, sql: p.Results[set].Explain, numberedAfter: set}
	return compileSources(p, args, site, []source{{name: Setup, sql: p.Setup}, query})
}

// CompileToRehearse is [Compile] with the explain queries too. They come straight after setup, as they do when they
// are run, and each fails unless it has the columns that it must.
func CompileToRehearse(p *messages.Pattern, args messages.Arguments, site Site) ([]Statement, error) {
	if err := checkExplains(p, site); err != nil {
		return nil, err
	}
	statements, err := compileExtract(p, args, site, explainSources(p))
	for i, statement := range statements {
		if statement.Script == Explain {
			var keys []string
			for _, key := range p.Results[statement.Number-1].Keys {
				keys = append(keys, sqltext.Name(key))
			}
			statements[i] = statement.SelectRecords(keys, "true")
		}
	}
	return statements, err
}

// SelectRecords wraps an explain query in one that returns each record's place, and then some expressions.
// It adds no line before the query, so an error's line is still right.
func (s Statement) SelectRecords(expressions []string, where string) Statement {
	list := append([]string{"tableoid::pg_catalog.oid", "ctid::pg_catalog.tid"}, expressions...)
	s.SQL = fmt.Sprintf("SELECT %s FROM (%s\n) AS explained WHERE %s", strings.Join(list, ", "), s.SQL, where)
	return s
}

// Literal writes text as a literal of no type, which is safe under any settings that a pattern may have made.
func Literal(text string) string { return quote(messages.ParamText, text) }
