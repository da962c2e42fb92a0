package mapping_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/hds"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/yamlfile"
	"github.com/datacall/datacall/worker/loads/mapping"
)

func TestMain(m *testing.M) { localtest.Main(m) }

// rig maps CSV text into the table item, and takes the rows back afterwards.
type rig struct {
	conn        *pgx.Conn
	expressions mapping.ExpressionRole
}

func newRig(t *testing.T, tables string) rig {
	t.Parallel()
	db := localtest.NewHDS(t)
	localtest.Exec(t, db.AdminURL, "SET search_path = openidl_base; "+tables)
	unclaimed := func(uint32) func() { return func() {} }
	return rig{localtest.Connect(t, db.WorkerURL), mapping.ExpressionRole{URL: db.RehearsalURL, Claim: unclaimed}}
}

// mapped is the rows in order, and then each reject.
type mapped struct {
	text    string
	program *mapping.Program
}

func (r rig) run(ctx context.Context, definition, csv string) (result mapped, err error) {
	var m mapping.Mapping
	if err := yamlfile.Decode(definition, &m); err != nil {
		return result, err
	}
	if m.Rows == nil {
		m.Table = "item"
	}
	tx, err := r.conn.Begin(ctx)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, tx.Rollback(ctx)) }()
	bound, err := m.Bind(ctx, r.conn, hds.DefaultSchemas)
	if err != nil {
		return result, err
	}
	reader, err := tabular.Open(strings.NewReader(csv), "records.csv", bound.Expected(), tabular.ReadOptions{})
	if err != nil {
		return result, err
	}
	defer reader.Close()
	result.program, err = bound.Compile(ctx, mapping.Setting{Reader: reader, Expressions: r.expressions})
	if err != nil {
		return result, err
	}
	defer result.program.Close()
	result.text, err = r.write(ctx, result.program)
	return result, err
}

func (r rig) write(ctx context.Context, program *mapping.Program) (text string, err error) {
	plan := bulk.Plan{Schemas: hds.DefaultSchemas, Targets: program.Targets}
	for i := range plan.Targets {
		plan.Targets[i].Mode = bulk.Insert
	}
	pending, err := bulk.Write(ctx, r.conn, plan, program.Feed)
	if err != nil {
		return "", err
	}
	defer pending.Close()
	var rejects string
	err = pending.Rejects(ctx, func(reject bulk.Reject) error {
		program.Recall(reject)
		rejects += fmt.Sprintf("; %d %s %s", reject.Line, reject.Field, reject.Reason)
		return nil
	})
	if err := errors.Join(err, pending.Keep(ctx)); err != nil {
		return "", err
	}
	err = r.conn.QueryRow(ctx, `SELECT coalesce(string_agg(t::text, ' ' ORDER BY t::text), '') FROM openidl_base.item AS t`).Scan(&text)
	return text + rejects, err
}

func (r rig) mustRun(t *testing.T, definition, csv string) mapped {
	t.Helper()
	result, err := r.run(t.Context(), definition, csv)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestFieldsTakeTheirStepsAndChecks(t *testing.T) {
	r := newRig(t, `CREATE TABLE item (a text, n numeric(5,2)); CREATE TABLE code AS SELECT 'x' AS code, 'ex' AS meaning`)
	for _, test := range []struct{ definition, csv, want string }{
		{"{}", "A,N\nx,1.5\n", "(x,1.50)"},
		{"fields: {a: {from: [b, c], join: '-'}}", "b,c\nx,y\n,z\n", "(x-y,) (z,)"},
		{"fields: {a: {part: first, clean: upper}}", "a,n\n\"Roe,jo ann\",\nRoe,\n", "(JO,); 3 a is not a name of the form " +
			"LAST,FIRST MIDDLE"},
		{"fields: {a: {clean: digits, default: none}}", "a,n\n5-1,\nx,\n", "(51,) (none,)"},
		{"fields: {a: {translate: {M: male}}}", "a\nM\nF\n", "(male,); 3 a is not a code that has a translation"},
		{"fields: {a: {translate: {M: male}, unlisted: keep}}", "a\nM\nF\n", "(F,) (male,)"},
		{"fields: {a: {translate_by: {table: code, from: code, to: meaning}, unlisted: blank}}", "a\nx\ny\n", "(,) (ex,)"},
		{"fields: {a: {dictionary: {table: code, column: code}}}", "a\nx\ny\n", "(x,); 3 a is not in code.code"},
		{"fields: {a: {required: true, pattern: 'x+'}}", "a,n\nxy,\n,1\nxx,\n", "(xx,); 2 a does not match the pattern x+; 3 a is " +
			"required"},
		{"fields: {n: {min: 0, in: [-1, 2.5]}}", "n\n2.50\n-1\n3\n", "(,2.50); 3 n is below the minimum, 0; 4 n is not one of -1, 2.5"},
		{"{params: {p: {default: 7}}, fields: {a: {field: p}, n: {value: 2}}, ignore: '*'}", "a\nx\n", "(7,2.00)"},
		{"fields: {n: {sql: '1 / n'}}", "n\n4\n0\n3\n",
			"(,0.25); 3  fails an expression: division by zero; 4 n would be rounded to fit numeric(5,2)"},
		{"where: a <> 'test'", "a,n\ntest,bad\nx,1\n", "(x,1.00)"},
		{"rules: [{name: small, check: n < 5, message: is too large}]", "a,n\nx,\ny,9\n", "(x,); 3 small is too large"},
		{"{rows: [{table: item, fields: {a: {from: b}}}, {table: item, fields: {a: {from: c}}, where: c IS NOT NULL}]}",
			"b,c,n\nx,y,1\nz,,2\n", "(x,1.00) (y,1.00) (z,2.00)"},
	} {
		if got := r.mustRun(t, test.definition, test.csv).text; got != test.want {
			t.Errorf("%s\ngot  %s\nwant %s", test.definition, got, test.want)
		}
	}
}

func TestMappingThatWouldLoseDataIsRefused(t *testing.T) {
	r := newRig(t, `CREATE TABLE item (a text, b text)`)
	for definition, want := range map[string]string{
		"omit: b":                                 `item has no column for ["b"]`,
		"fields: {c: {from: a}}":                  "field c: no table has a column",
		"fields: {a: {from: missing}}":            `the source has no column "missing"`,
		"fields: {a: {sql: b}, b: {sql: a}}":      "depends on itself",
		"fields: {a: {from: b, value: x}}":        "give only one of",
		"params: {year: {type: integer}}":         "the parameter year needs a value",
		"control: {amount: a}":                    "numeric type",
		"where: EXISTS (TABLE openidl_base.item)": "permission denied",
	} {
		if _, err := r.run(t.Context(), definition, "a,b\n1,2\n"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %s", definition, err, want)
		}
	}
}

func TestEveryRecordOfManyBatchesIsInOneTotal(t *testing.T) {
	r := newRig(t, `CREATE TABLE item (n numeric CHECK (n <> 7))`)
	csv := "n\n"
	for n := 1; n <= 2000; n++ {
		csv += fmt.Sprintln(n)
	}
	program := r.mustRun(t, "{where: n > 2, fields: {n: {max: 1999}}, control: {amount: n}}", csv).program
	var got string
	totals := &program.Totals
	for _, total := range []*mapping.Total{&totals.Accepted, &totals.Refused, &totals.Rejected, &totals.Filtered} {
		got += fmt.Sprintf("%d=%s ", total.Records, total.Amount())
	}
	if want := "1997=1998997 1=7 1=2000 2=3 "; got != want || program.Read() != 2000 {
		t.Fatalf("got %s of %d records, want %s", got, program.Read(), want)
	}
}

func TestDigestGoesByTheRecordsAndNotTheirPacking(t *testing.T) {
	r := newRig(t, `CREATE TABLE item (a text, b text)`)
	digestOf := func(csv string) string {
		digest, _ := r.mustRun(t, "{}", csv).program.Digest()
		return digest
	}
	plain := digestOf("a,b\nx,y\n")
	if plain != digestOf("a;b\r\nx;y\r\n\r\n") || plain == digestOf("a,b\nxy,\n") {
		t.Fatal("the digest does not follow the records")
	}
}
