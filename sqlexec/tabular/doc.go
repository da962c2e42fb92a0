// Package tabular reads the records of a file. It needs no database. docs/files.md has the formats and settings.
//
// [Open] reads any format, gzipped or zipped too, and finds the header from the names that the caller expects.
// A [pgvalue.Parser] for each column then turns its fields into Postgres's own text for the column's type:
//
//	reader, err := tabular.Open(file, "agents.csv", []string{"agent_no", "premium"}, readOptions)
//	defer reader.Close()
//	column := reader.Index("premium") // -1 if the file lacks it; see also Unmatched
//	parser, err := pgvalue.NewParser("numeric(12,2)", valueOptions)
//	for {
//		record, err := reader.Next() // io.EOF at the end; any other error fails the whole load
//		switch {
//		case record.Skip: // count it as filtered
//		case record.Problem != "": // reject it; not even its key can be trusted
//		default:
//			buffer, null, err = parser.Append(buffer, record.Fields[column])
//		}
//	}
//
// There are three kinds of error, and none quotes a record's values:
//
//   - [*badinput.ValueError] rejects one record. [Reader.Place] says where the field is.
//   - [*badinput.AmbiguousError] names a setting that the user must give. Fail the load, because
//     loading the rows that happen to be clear would be a guess.
//   - [*badinput.FileError] is a file that cannot be read to its end. A retry cannot help.
//
// Any other error is a wrong option or comes from the underlying reader.
//
// [ReadOptions] and [pgvalue.ValueOptions] share no keys, so a definition can inline both.
//
// [Reader.NewRejectsWriter] writes rejected records as CSV. Open recognises such a file whatever the options say,
// so it loads with the original's settings.
//
// Inside, each format yields either rows to a grid, which finds their header, or keyed records, whose keys become
// the columns.
package tabular
