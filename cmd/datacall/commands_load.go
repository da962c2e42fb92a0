package main

type loadCommands struct {
	Load  loadCommand  `cmd:"" help:"Write a file to a table, matching columns by header."`
	Loads loadsCommand `cmd:"" help:"The history of loads and feeds, and their rejects."`
	Feeds feedsCommand `cmd:"" help:"Define, run and watch feeds."`
}
