package findings

import "strings"

// Advice says whose fault a failure is and what to do next, for someone who knows no SQL. It has no value from the data.
func (e *PatternError) Advice() string {
	isOfClass := func(class string) bool { return strings.HasPrefix(e.SQLState, class) }
	switch {
	case e.CanLeaveOut:
		return "The SQL cannot handle some valid records, which is its author's fault. " +
			"Decline and ask for a corrected version, or run it without those records."
	case len(e.Records) > 0:
		return "Records in your tables make it fail. Have them corrected, and run it again."
	case e.SQLState == "42501":
		return "The SQL asks for something that your company has not opened to calls. " +
			"Decline, or have an admin expose it and run it again."
	case e.SQLState == "42P01":
		return "The SQL names a table that you do not have. If an admin cannot add it, decline and ask its author for a corrected version."
	case isOfClass("42") || isOfClass("0A"):
		return "The fault is in the SQL, and not in your data, so running it again will not help. " +
			"Decline, quote the error as your reason, and ask its author for a corrected version."
	case e.DependsOnRows():
		return "The SQL met a value that it cannot handle. If the error names a wrong value of yours, have it corrected and run it " +
			"again. " +
			"Otherwise decline, and ask its author for a corrected version."
	}
	return "The SQL went past a limit or a rule that your company sets for calls. " +
		"Show the error to an admin, or decline and ask its author for a corrected version."
}
