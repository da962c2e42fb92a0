package bulk

import "time"

// Result counts what a write did. Each record is in one of its first three counts.
type Result struct {
	Applied, Unchanged, Rejected int64
	// Tables has the targets in the plan's order, and then the tables of lookups.
	Tables []TableResult
	// Unpruned is set if nothing was pruned because the key of a reject is unknown.
	Unpruned bool
	// Unreplaced is set if the replaced period keeps rows of a group for which no record could be loaded.
	Unreplaced bool
	// Spared lists the first groups whose rows stay in the replaced period, though the
	// runs that are replaced wrote them for the same values of the period's By.
	Spared []string
	// VacatedPeriods lists the first periods that a replacement has emptied, and that no record is in.
	VacatedPeriods []string
	// Keyless is set if some record has no key, so that the same records would be added again.
	Keyless bool
	// Months are the first days, in order, of the months in the plan's MonthColumn, of the records that the source accepted.
	Months []time.Time
	// Overtaken counts the corrections that changed a row which is newer than their reject.
	Overtaken      int64
	OvertakenLines []int64

	// Repeated counts the new rows that equal one of those of the plan's CompareWith.
	Repeated int64
	// Warned counts the records that went in, though they break a warning edit. Warnings lists the first.
	Warned      int64
	WarnedEdits []WarnedEdit
	Warnings    []Warning
}

// TableResult counts rows.
type TableResult struct {
	Table                      string
	Journal                    Journal
	Lookup                     bool
	Inserted, Updated, Deleted int64
	// Rewritten counts those of Updated in which nothing differed.
	Rewritten int64
	// Retained rows were to be deleted, and stay because others refer to them.
	Retained int64
	// Owned is how many rows were the writer's own before.
	Owned int64
	// Overwrote lists the runs whose rows were changed or deleted. Zero stands for rows of no known run.
	Overwrote []int64
	// Overlaps lists, for the first values of the period's By, the periods that the table had rows for already.
	Overlaps []string
	// Vacated lists the first groups whose rows a replacement has deleted, and to which it adds none.
	Vacated []string
	// WasEmpty is set if the table had no row before.
	WasEmpty bool
}
