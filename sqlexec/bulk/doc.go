// Package bulk is the one path by which records reach the base schema.
//
// A [Plan] names the tables that a record's rows go to, and [Write] takes any
// number of records through it, inside the caller's read-committed transaction:
//
//	table, err := bulk.Describe(ctx, conn, schemas, "agent")
//	plan := bulk.Plan{Schemas: schemas, Targets: []bulk.Target{
//		{Table: table, Mode: bulk.Upsert, Columns: []string{"agent_no", "name"}, Key: []string{"agent_no"}}}}
//	pending, err := bulk.Write(ctx, conn, plan, func(ctx context.Context, in *bulk.Input) error {
//		in.Row(0, [][]byte{[]byte("0111"), []byte("Roe")})
//		return in.Accept(2, nil)
//	})
//	defer pending.Close()
//	err = pending.Keep(ctx) // or Discard
//
// A record's rows go in together or not at all. A record that a type, a
// constraint, an edit or a trigger refuses is rejected alone; of two with one key,
// the later is. Readers of the tables are never blocked, and never see them empty.
//
// Records wait in an unlinked temporary file, so memory does not grow with them.
// They are sent by binary COPY while the source is still being read. Plain
// inserts are copied straight into their table. Everything else is staged in
// temporary tables, checked by set and compared with the rows that are there.
// Only what those checks cannot foresee is found by trial.
//
// Temporary tables have columns of their own, whose names start with "#". "#n" is the
// record's number. In SQL, s is a staged row, t a row of the table and o its journal entry.
//
// Callers see to it that two writes to one table take turns, and set work_mem.
package bulk
