package main

type operatorCommands struct {
	Console consoleCommand `cmd:"" help:"Print a link that signs a browser in to the review console."`
}
