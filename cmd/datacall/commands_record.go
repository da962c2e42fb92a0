package main

type recordCommands struct {
	Records  recordsCommand  `cmd:"" help:"Read or delete a table's records by query."`
	Snapshot snapshotCommand `cmd:"" help:"Save tables as sorted text, and compare with them later."`
}
