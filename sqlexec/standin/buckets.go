package standin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/datacall/datacall/sqlexec/disclosure"
	"github.com/datacall/datacall/sqlexec/fault"
	"github.com/datacall/datacall/sqlexec/progress"
	"github.com/datacall/datacall/sqlexec/script"
	"github.com/datacall/datacall/sqlexec/session"
	"github.com/datacall/datacall/sqlexec/sqltext"
	"github.com/datacall/datacall/sqlexec/survey"
)

// Buckets is a [disclosure.Prober] whose stand-ins show the records of some buckets of subjects.
//
// The pattern role cannot filter on a subject that is withheld. So the observer sorts the records, and hands over
// only their places. A probe fetches records by place, and costs no scan of those in other buckets.
type Buckets struct {
	*Stage
	task   BucketTask
	survey *survey.Survey
	// probes counts those that have been started.
	probes int

	tables []*bucketedTable
	// kinds tell apart the tables that do not share their subjects.
	kinds []string
	// byRecord are the tables that name no subject.
	byRecord []string
	// records counts those of each bucket that has been sorted.
	records map[bucketID]int
	sorted  map[int]bool
}

// BucketTask is a result whose pattern is to be run on parts of its tables.
type BucketTask struct {
	Statements []script.Statement
	Tables     []string
	// Skipped are the IDs of the records that the result leaves out, and Allow the withheld columns that it may read.
	Skipped, Allow []string
	Secret         int64
	Limits         session.Limits
	Deadline       time.Time
}

type bucketedTable struct {
	Relation
	surveyed *survey.Table
	members  []survey.Member
	// kind is a place in Buckets.kinds, or noSubject.
	kind int
	// batches names both the function that lists its chosen records, and the setting that chooses them.
	batches string
}

const noSubject = -2

type bucketID struct {
	member uint32
	// number is a bucket's own plus how many there are, which keeps coarse and fine ones apart.
	number int
}

const bucketsSQL = `CREATE TABLE pg_temp.datacall_buckets (member oid, bucket integer, ctids tid[]);
	ALTER TABLE pg_temp.datacall_buckets ALTER ctids SET STORAGE EXTERNAL;
	CREATE INDEX ON pg_temp.datacall_buckets (member, bucket)`

// A strict function is not inlined, so the planner goes by the number of rows that it claims.
const batchesSQL = `CREATE FUNCTION pg_temp.%s(oid) RETURNS SETOF tid[] LANGUAGE sql STABLE STRICT BEGIN ATOMIC
	SELECT ctids FROM pg_temp.datacall_buckets WHERE member = $1 AND bucket = ANY (current_setting('datacall.%[1]s')::integer[]); END`

// NewBuckets puts the stand-ins in place. The task's tables must have been surveyed.
func NewBuckets(t *session.Transaction, surveyed *survey.Survey, task BucketTask) (*Buckets, error) {
	stage, err := NewStage(t, t.Role.Config.User)
	if err != nil {
		return nil, err
	}
	b := &Buckets{Stage: stage, task: task, survey: surveyed, records: map[bucketID]int{}, sorted: map[int]bool{}}
	for _, table := range surveyed.Direct(task.Tables) {
		if b.kindOf(table) != noSubject && !table.IsStoredHere() {
			return nil, Verdict(table.Name + " is a foreign table")
		}
	}
	if err := b.Allow(surveyed, task.Allow); err != nil {
		return nil, err
	}
	b.SendOwn(bucketsSQL, nil)
	if err := b.replaceTables(task.Tables, task.Statements, b.addTable); err != nil {
		return nil, err
	}
	return b, b.Open(task.Statements)
}

func (b *Buckets) kindOf(table *survey.Table) int {
	if table.Definition.NoSubject {
		return noSubject
	}
	kind := "columns " + sqltext.Names(table.Definition.Subject)
	if len(table.Definition.Subject) == 0 {
		lineage := b.survey.Layout.Lineage(table.Relation)
		top := lineage[len(lineage)-1]
		kind = "records of " + top
		b.byRecord = sqltext.Union(b.byRecord, []string{top})
	}
	if !slices.Contains(b.kinds, kind) {
		b.kinds = append(b.kinds, kind)
	}
	return slices.Index(b.kinds, kind)
}

func (b *Buckets) addTable(exposed Relation) (err error) {
	table := &bucketedTable{Relation: exposed, surveyed: b.survey.Table(b.survey.Layout.ByName[exposed.Name])}
	table.kind = b.kindOf(table.surveyed)
	if table.kind == noSubject && len(b.task.Skipped)+len(b.allowed) == 0 {
		return nil // The real table serves, and keeps its indexes.
	}
	table.members, err = b.survey.Members(table.surveyed)
	if err != nil || len(table.members) == 0 {
		return err
	}
	table.batches = fmt.Sprint("datacall_batches_", len(b.tables))
	b.tables = append(b.tables, table)

	var parts []string
	for _, member := range table.members {
		// A partition's bounds let the planner pass over the others.
		bounds := member.Bounds
		if bounds == "" || slices.ContainsFunc(table.ColumnNames(false), func(name string) bool { return strings.Contains(bounds, name) }) {
			bounds = "true"
		}
		const partSQL = `SELECT fetched.* FROM pg_temp.%s('%d') AS batch (datacall_ctids), LATERAL (
			SELECT %s FROM %s WHERE ctid = ANY (batch.datacall_ctids) AND tableoid = '%[2]d' AND %[5]s OFFSET 0) AS fetched`
		parts = append(parts, fmt.Sprintf(partSQL, table.batches, member.OID, storedColumns(exposed), b.RealName(exposed), bounds))
	}
	b.SendOwn(fmt.Sprintf(batchesSQL, table.batches), nil)
	b.queueView(exposed, strings.Join(parts, " UNION ALL "))
	return b.Sync()
}

// Kinds implements [disclosure.Prober].
func (b *Buckets) Kinds() int { return len(b.kinds) }

// ByRecord implements [disclosure.Prober].
func (b *Buckets) ByRecord() []string { return b.byRecord }

func (t *bucketedTable) isOf(kind int) bool {
	return t.kind == kind || kind == disclosure.AllKinds && t.kind != noSubject
}

// Occupied implements [disclosure.Prober].
func (b *Buckets) Occupied(kind, of int) (occupied []int, err error) {
	if err := b.sort(of); err != nil {
		return nil, err
	}
	for bucket := range of {
		hasSubject := func(table *bucketedTable) bool { return table.isOf(kind) && b.count(table, []int{of + bucket}) > 0 }
		if slices.ContainsFunc(b.tables, hasSubject) {
			occupied = append(occupied, bucket)
		}
	}
	return occupied, nil
}

func (b *Buckets) count(table *bucketedTable, numbers []int) (records int) {
	for _, member := range table.members {
		for _, number := range numbers {
			records += b.records[bucketID{member.OID, number}]
		}
	}
	return records
}

// sort stores the places of all records by bucket, before the point that each probe goes back to.
func (b *Buckets) sort(of int) error {
	if b.sorted[of] {
		return nil
	}
	b.sorted[of] = true
	b.QueueRewind("RELEASE attempt")
	done := map[uint32]bool{}
	for _, table := range b.tables {
		sorting := survey.Sorting{Secret: b.task.Secret, Buckets: of, Key: table.Key, Skipped: b.task.Skipped}
		for _, member := range table.members {
			if done[member.OID] {
				continue
			}
			done[member.OID] = true
			err := b.survey.SortIntoBuckets(table.surveyed, member, sorting, func(batch survey.Batch) error {
				return b.store(bucketID{member.OID, of + batch.Bucket}, batch)
			})
			if err != nil {
				return err
			}
		}
	}
	return b.Exec("SAVEPOINT attempt")
}

func (b *Buckets) store(id bucketID, batch survey.Batch) error {
	if time.Now().After(b.task.Deadline) {
		return disclosure.ErrOutOfTime
	}
	b.records[id] += batch.Records
	return b.ExecBinary(fmt.Sprintf("INSERT INTO pg_temp.datacall_buckets VALUES ('%d', %d, $1)", id.member, id.number), batch.CTIDs)
}

// Probe implements [disclosure.Prober]. On no bucket at all, it also makes sure that the pattern reads only the stand-ins.
func (b *Buckets) Probe(part disclosure.Part, sink session.Sink) error {
	if err := b.sort(disclosure.Coarse); err != nil {
		return err
	}
	b.probes++
	progress.Step(b.Ctx, "measuring what the result discloses: probe %d", b.probes)
	if len(part.Buckets) > 0 {
		return b.play(part, sink)
	}
	var emptied []string
	for _, table := range b.survey.Direct(b.task.Tables) {
		if kind := b.kindOf(table); kind != noSubject && (part.Kind == kind || part.Kind == disclosure.AllKinds) {
			emptied = append(emptied, table.Name)
		}
	}
	var failure error
	err := b.CheckNotBypassed(emptied, func() error {
		failure = b.play(part, sink)
		if b.Broken {
			return failure
		}
		return nil
	})
	if verdict, refused := errors.AsType[Verdict](err); refused {
		return disclosure.Unmeasurable(verdict)
	}
	return cmp.Or(err, failure)
}

func (b *Buckets) play(part disclosure.Part, sink session.Sink) error {
	left := time.Until(b.task.Deadline).Milliseconds()
	if left <= 0 {
		return disclosure.ErrOutOfTime
	}
	b.QueueRewind(b.chooseSQL(part) + fmt.Sprint("SET LOCAL statement_timeout = ", min(left, math.MaxInt32)))
	err := b.Play(b.Statements, &session.Output{Sink: sink, Limits: b.task.Limits}, nil)
	failure := session.RaisedByPostgres(err)
	switch {
	case failure == nil:
		return err
	case failure.DependsOnRows():
		return disclosure.ErrFailsOnPart
	case failure.SQLState == fault.QueryCanceled:
		return disclosure.ErrOutOfTime
	}
	// The message could quote a value, and viewers are shown this.
	const why = "%s, statement %d cannot run on views of its tables (SQLSTATE %s)"
	return disclosure.Unmeasurable(fmt.Sprintf(why, failure.Script, failure.Statement, failure.SQLState))
}

// chooseSQL has each stand-in show its part, and tells the planner how large that is.
func (b *Buckets) chooseSQL(part disclosure.Part) string {
	var chosen, all []int
	for _, bucket := range part.Buckets {
		chosen = append(chosen, part.Of+bucket)
	}
	for bucket := range disclosure.Coarse {
		all = append(all, disclosure.Coarse+bucket)
	}
	var sql strings.Builder
	for _, table := range b.tables {
		numbers := all
		if table.isOf(part.Kind) {
			numbers = chosen
		}
		list, _ := json.Marshal(append([]int{}, numbers...)) // Integers always encode.
		sql.WriteString(setSQL(table.batches, "{"+strings.Trim(string(list), "[]")+"}"))
		// The planner takes an array that it cannot see for ten items.
		batches := b.count(table, numbers)/len(table.members)/10 + 1
		fmt.Fprintf(&sql, "ALTER FUNCTION pg_temp.%s(oid) ROWS %d;", table.batches, batches)
	}
	return sql.String()
}
