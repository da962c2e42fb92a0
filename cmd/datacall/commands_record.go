package main

type recordCommands struct {
	Records    recordsCommand    `cmd:"" help:"Read or delete a table's records by query."`
	Snapshot   snapshotCommand   `cmd:"" help:"Save tables as sorted text, and compare with them later."`
	Elements   elementsCommand   `cmd:"" help:"The catalog of data that can be asked for by template, and its stored values."`
	Templates  templatesCommand  `cmd:"" help:"Ask departments and agents for elements, and collect their answers."`
	Deliveries deliveriesCommand `cmd:"" help:"Turn collected values into tables that a data call can read."`
}
