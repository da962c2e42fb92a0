package loads

import (
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

// count fills in a run's counts and control totals.
func count(run *model.LoadRun, result *bulk.Result, program *mapping.Program, withAmounts bool) {
	totals := &program.Totals
	run.Read, run.Applied, run.Unchanged, run.Rejected = program.Read(), result.Applied, result.Unchanged, result.Rejected
	run.Filtered = totals.Filtered.Records + totals.Skipped
	countRows(run, result.Tables)
	countWarnings(run, result)
	if result.Unpruned {
		run.Notes = append(run.Notes, "nothing was deleted, because the key of a rejected record cannot be read")
	}
	accepted, refused, rejected, filtered := totals.Accepted.Amount(), totals.Refused.Amount(), totals.Rejected.Amount(), totals.Filtered.Amount()
	read := decimal.Sum(accepted, rejected, filtered)
	total := func(records int64, amount decimal.Decimal) model.ControlTotal {
		if !withAmounts {
			return model.ControlTotal{Count: records}
		}
		return model.ControlTotal{Count: records, Amount: amount.StringFixed(max(0, -read.Exponent(), -refused.Exponent()))}
	}
	run.Control = &model.Control{
		Read: total(run.Read-totals.Skipped, read), Loaded: total(run.Applied+run.Unchanged, accepted.Sub(refused)),
		Filtered: total(totals.Filtered.Records, filtered), Rejected: total(run.Rejected, rejected.Add(refused)),
	}
	if withAmounts {
		run.Control.Unreadable = totals.Accepted.Blank + totals.Rejected.Blank + totals.Filtered.Blank
	}
}

func countWarnings(run *model.LoadRun, result *bulk.Result) {
	run.Warned = result.Warned
	for _, edit := range result.WarnedEdits {
		run.WarnedEdits = append(run.WarnedEdits, model.WarnedEdit(edit))
	}
	for _, warning := range result.Warnings {
		warning.Key = brief(warning.Key)
		run.Warnings = append(run.Warnings, model.LoadWarning(warning))
	}
}

func countRows(run *model.LoadRun, tables []bulk.TableResult) {
	run.Tables = nil
	for _, table := range tables {
		rows := model.RowCounts{Inserted: table.Inserted, Updated: table.Updated, Deleted: table.Deleted}
		run.Tables = append(run.Tables, model.TableCounts{Table: table.Table, RowCounts: rows, Journal: string(table.Journal), Lookup: table.Lookup})
		if !table.Lookup {
			run.Inserted, run.Updated, run.Deleted = run.Inserted+rows.Inserted, run.Updated+rows.Updated, run.Deleted+rows.Deleted
		}
		if table.Retained > 0 {
			run.Notes = append(run.Notes, fmt.Sprintf("%d rows of %s were not deleted, because other rows refer to them", table.Retained, table.Table))
		}
	}
}
