package bulk

import (
	"fmt"
	"slices"
	"strings"
)

// A run keeps a checksum of each row as it left it, by which an undo knows the
// rows that something else has changed since. They go by content, so they
// outlast a dump and restore, and a change that has been taken back.

const (
	// checksumsPerRow keeps each array of them far below Postgres's limit.
	checksumsPerRow = 1_000_000
	// parallelRows is from where it pays to start more backends.
	parallelRows = 50_000
	// rowParts is below Postgres's limit on the values of a ROW.
	rowParts = 1000
	// firstSeed is not zero, under which Postgres hashes a float's zero as it does a null.
	firstSeed = 2
)

func (j Journal) checksums() string { return string(j) + "_after" }

// checksum is an expression over these columns of the row under alias. Hashing the row's text would take several times as long.
func (t *Table) checksum(alias string, columns []string) string {
	var parts, sums []string
	for _, name := range columns {
		switch column, value := t.Column(name), alias+"."+ident(name); {
		case !column.Parsed || column.Collation != "":
			parts = append(parts, value+`::text COLLATE "C"`)
		case strings.HasPrefix(column.BaseType, "numeric"):
			parts = append(parts, value, value+" < 0") // Postgres hashes a numeric without its sign.
		case column.BaseType == "bigint":
			parts = append(parts, value, value+" >> 32") // Postgres folds its halves into one, so that 1 hashes as 2^32 does.
		default:
			parts = append(parts, value)
		}
	}
	for chunk := range slices.Chunk(parts, rowParts) {
		sums = append(sums, fmt.Sprintf("hash_record_extended(ROW(%s), %d)", strings.Join(chunk, ", "), firstSeed+len(sums)))
	}
	return "(" + strings.Join(sums, " # ") + ")"
}

// keepChecksums records, as a run's, the rows t that from yields. There are about count of them.
func (j *journal) keepChecksums(s *session, run int64, columns []string, from string, count int64) {
	sums := fmt.Sprintf(`(SELECT array_agg(checksum) AS checksums FROM (SELECT %s FROM %s OFFSET 0) AS summed (checksum)
		GROUP BY abs(checksum %% %d))`,
		j.table.checksum("t", columns), from, 1+count/checksumsPerRow)
	if count > parallelRows {
		// An INSERT is never planned in parallel.
		s.with(func() { sums, _ = s.materialize("checksums", "%s", sums) }, setting{"parallel_tuple_cost", "0"})
	}
	s.exec(`CREATE TABLE IF NOT EXISTS %s (run bigint NOT NULL, columns text[] NOT NULL, checksums bigint[] NOT NULL);
		INSERT INTO %[1]s SELECT %d, ARRAY[%s], checksums FROM %s AS sums`, j.name.checksums(), run, joined(columns, ", ", literal), sums)
}

// recordChecksums comes last, so that it sees what triggers have made of the rows.
// A journal that goes by content needs none, since it loses a row that is changed.
func (w *writer) recordChecksums(t *target) {
	count := t.result.Inserted + t.result.Updated
	if t.journal.byContent || count == 0 {
		return
	}
	from := t.Table.SQL + " AS t"
	switch {
	case !t.hadRows || count < t.estimatedRows*2 && t.estimatedRows < count*2:
		// The run wrote much of the table. Checksums of its other rows do no harm, and cost less than leaving them out.
	case t.stage == "":
		from += " WHERE " + t.fresh
	case len(t.Key) > 0 && !w.direct:
		from += fmt.Sprintf(` WHERE EXISTS (SELECT FROM %s AS s WHERE "#differs" AND %s)`, w.accepted(t.changes),
			equal("s", t.Key, "t", t.Key))
	default:
		from = fmt.Sprintf(`%s WHERE o."#run" = %d`, t.journal.pairs(), w.plan.Run)
	}
	t.journal.keepChecksums(&w.session, w.plan.Run, t.Table.ColumnNames(), from, count)
}

// checksummed lists the columns that a run's checksums are of, or none if it has no checksums.
func (j *journal) checksummed(s *session, run int64) []string {
	if !s.exists(j.name.checksums()) {
		return nil
	}
	return value[[]string](s, `SELECT columns FROM %s WHERE run = %d LIMIT 1`, j.name.checksums(), run)
}

// asLeft is a condition that the row under alias has one of a run's checksums.
func (j *journal) asLeft(alias string, run int64, columns []string) string {
	return fmt.Sprintf(`EXISTS (SELECT FROM (SELECT unnest(checksums) FROM %s WHERE run = %d) AS kept (checksum) WHERE checksum = %s)`,
		j.name.checksums(), run, j.table.checksum(alias, columns))
}

// altered stores the keys of the rows that undoing a run would delete or
// overwrite, and that are not as it left them. "#restored" is set for those
// that have an earlier version. It returns no table if it cannot tell.
func (j *journal) altered(s *session, run int64, earlier string) (keys string) {
	columns := j.checksummed(s, run)
	if len(columns) == 0 {
		return ""
	} else if !containsAll(j.table.ColumnNames(), columns) {
		s.err = refusal("%s has lost or renamed a column since, so it is not known whether the run's rows have been changed", j.table.Name)
		return ""
	}
	// In a column that has been added since, only a default can have put a value without changing the row.
	filled := []string{"false"}
	for _, c := range j.table.Columns {
		if !slices.Contains(columns, c.Name) && c.Default == "" && !c.Computed {
			filled = append(filled, "num_nonnulls(t."+ident(c.Name)+") > 0")
		}
	}
	touched := fmt.Sprintf(`SELECT %s, s."#restored" FROM %s AS t JOIN (
			SELECT %s, false AS "#restored" FROM %s WHERE "#run" = %d UNION ALL SELECT %[3]s, true FROM %[6]s) AS s ON %[7]s`,
		list("t.", j.columns), j.table.SQL, list("", j.columns), j.name, run, earlier, equal("s", j.columns, "t", j.columns))
	keys, _ = s.materialize("altered", `%s WHERE NOT %s UNION %[1]s WHERE %[3]s`, touched, j.asLeft("t", run, columns),
		strings.Join(filled, " OR "))
	return keys
}

// carryChecksums gives earlier runs new checksums of their restored rows, in which a trigger may have set a time stamp.
func (j *journal) carryChecksums(s *session, earlier string) {
	if !j.table.Triggers || j.byContent {
		return
	}
	for _, prior := range value[[]int64](s, `SELECT ARRAY(SELECT DISTINCT "#prior" FROM %s WHERE "#prior" IS NOT NULL)`, earlier) {
		if columns := j.checksummed(s, prior); len(columns) > 0 && containsAll(j.table.ColumnNames(), columns) {
			j.keepChecksums(s, prior, columns, fmt.Sprintf(`%s AS t JOIN %s AS s ON %s WHERE s."#prior" = %d AND %s`,
				j.table.SQL, earlier, equal("s", j.columns, "t", j.columns), prior, j.asLeft("s", prior, columns)), 0)
		}
	}
}
