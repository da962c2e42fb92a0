package bulk

import (
	"cmp"
	"slices"
)

// suppliedIDs are the columns whose values come in place of a sequence's.
func (t *target) suppliedIDs() (columns []*Column) {
	for _, name := range t.Columns {
		if column := t.Table.Column(name); column.Sequence != "" && slices.Contains([]string{"smallint", "integer", "bigint", "numeric"}, column.BaseType) {
			columns = append(columns, column)
		}
	}
	return columns
}

// advanceSequences moves each sequence past the ids that were supplied, even by
// rejected records: their corrections would overwrite a row that was given one.
func (w *Written) advanceSequences(t *target) {
	for _, column := range t.suppliedIDs() {
		w.exec(`SELECT setval(seqrelid, least(highest, seqmax)::bigint)
			FROM pg_sequence, (SELECT greatest((SELECT max(%[1]s) FROM %[2]s), (SELECT max(%[1]s) FROM %[3]s AS s))) AS used (highest)
			WHERE seqrelid = %[4]s::regclass AND seqincrement > 0 AND highest >= (SELECT last_value + is_called::integer FROM %[5]s)`,
			ident(column.Name), t.Table.SQL, cmp.Or(t.stage, t.Table.SQL), literal(column.Sequence), column.Sequence)
	}
}
