package survey

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/sqltext"
)

// Member is a table or partition that stores records itself.
type Member struct {
	OID uint32
	// Source is its name in SQL, and Bounds a condition that holds for a partition's records, or "".
	Source, Bounds string
	Blocks         int
}

// Members lists those of a table, itself included.
func (s *Survey) Members(table *Table) (members []Member, err error) {
	var oids []uint32
	for _, r := range table.family() {
		oids = append(oids, r.OID)
	}
	err = s.Look(func(conn *pgx.Conn) (err error) {
		rows, _ := conn.Query(s.ctx, `SELECT oid, oid::regclass::text, coalesce(pg_get_partition_constraintdef(oid), ''),
			(pg_relation_size(oid) / current_setting('block_size')::integer)::integer
			FROM pg_class WHERE oid = ANY ($1) AND relkind IN ('r', 'm') ORDER BY 1`, oids)
		members, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Member])
		return err
	})
	return members, err
}

// IsStoredHere is false for a table that is foreign, or has a partition that is.
func (t *Table) IsStoredHere() bool {
	return !slices.ContainsFunc(t.family(), func(r *Relation) bool { return r.Kind == kindForeignTable })
}

// Batch is some columns of some of a member's records, each as an array in Postgres's binary form.
type Batch struct {
	// Bucket is that of all its records, where they are sorted into buckets.
	Bucket  int
	Records int
	CTIDs   []byte
	Values  []byte
}

// blocksPerBatch keeps a batch to a few megabytes, and its blocks in the processor's cache while they are read.
const blocksPerBatch = 2048

// Sorting says how to sort a table's records into buckets by their subjects.
type Sorting struct {
	Secret  int64
	Buckets int
	// Key stands for the subject of a table that names none. Without one, each record's place does.
	Key []string
	// Skipped are the IDs of records to leave out.
	Skipped []string
}

// SortIntoBuckets gives the places of a member's records, by bucket. A subject has the same bucket in every table and snapshot.
func (s *Survey) SortIntoBuckets(table *Table, member Member, by Sorting, take func(Batch) error) error {
	subject, holder := table.Definition.Subject, "stored"
	var join string
	if link := table.Definition.SubjectFrom; link != nil {
		to := link.To
		if len(to) == 0 {
			to = link.Match
		}
		holder = "linked"
		join = fmt.Sprintf("LEFT JOIN %s AS linked ON (%s) = (%s)",
			sqltext.Name(s.observer.base, link.Table), qualified("stored", link.Match), qualified("linked", to))
	}
	if len(subject) == 0 {
		subject = by.Key
	}
	if len(subject) == 0 {
		subject = []string{"tableoid", "ctid"}
	}
	hash := "$3"
	for _, column := range subject {
		hash = fmt.Sprintf(`hashtextextended(coalesce(%s::text, '') COLLATE "C", %s)`, sqltext.Name(holder, column), hash)
	}
	sql := fmt.Sprintf(`SELECT (%s & %d)::integer, count(*)::integer, array_send(array_agg(stored.ctid)), NULL::bytea
		FROM ONLY %s AS stored %s
		WHERE stored.ctid >= $1::text::tid AND stored.ctid < $2::text::tid AND stored.ctid <> ALL ($4::text[]::tid[])
		GROUP BY 1`, hash, by.Buckets-1, member.Source, join)

	skipped := []string{}
	for _, id := range by.Skipped {
		if place, found := strings.CutPrefix(id, fmt.Sprint(member.OID, "(")); found {
			skipped = append(skipped, "("+place)
		}
	}
	return s.readBatches(member, blocksPerBatch, take, func(conn *pgx.Conn, from, to string) (pgx.Rows, error) {
		return conn.Query(s.ctx, sql, from, to, by.Secret, skipped)
	})
}

func qualified(table string, columns []string) string {
	var names []string
	for _, column := range columns {
		names = append(names, sqltext.Name(table, column))
	}
	return strings.Join(names, ", ")
}

// ReadColumn gives the places of a member's records with their values, as text, in a column that may be withheld.
func (s *Survey) ReadColumn(member Member, column string, take func(Batch) error) error {
	sql := fmt.Sprintf(`SELECT 0, count(*)::integer, array_send(array_agg(ctid)), array_send(array_agg(%s::text))
		FROM ONLY %s WHERE ctid >= $1::text::tid AND ctid < $2::text::tid AND %[1]s IS NOT NULL
		HAVING count(*) > 0`, sqltext.Name(column), member.Source)
	// Values take more room than places.
	return s.readBatches(member, blocksPerBatch/8, take, func(conn *pgx.Conn, from, to string) (pgx.Rows, error) {
		return conn.Query(s.ctx, sql, from, to)
	})
}

type batchQuery func(conn *pgx.Conn, fromCTID, toCTID string) (pgx.Rows, error)

func (s *Survey) readBatches(member Member, blocks int, take func(Batch) error, query batchQuery) error {
	// An error of take's is not the observer's to judge.
	var takeErr error
	err := s.Look(func(conn *pgx.Conn) error {
		// A whole scan for each batch would take quadratic time, and so would a parallel plan's start-up.
		if _, err := conn.Exec(s.ctx, "SET LOCAL enable_seqscan = off; SET LOCAL max_parallel_workers_per_gather = 0"); err != nil {
			return err
		}
		for from := 0; from < member.Blocks && takeErr == nil; from += blocks {
			rows, _ := query(conn, fmt.Sprintf("(%d,0)", from), fmt.Sprintf("(%d,0)", from+blocks))
			batches, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Batch])
			if err != nil {
				return err
			}
			for _, batch := range batches {
				takeErr = cmp.Or(takeErr, take(batch))
			}
		}
		return nil
	})
	return cmp.Or(takeErr, err)
}
