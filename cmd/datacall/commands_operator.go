package main

type operatorCommands struct {
	Doctor     doctorCommand     `cmd:"" help:"Check the configuration against its servers, and say how to fix what is wrong."`
	Console    consoleCommand    `cmd:"" help:"Print a link that signs a browser in to the review console."`
	Completion completionCommand `cmd:"" help:"Print a shell's completion script."`
	Complete   completeCommand   `cmd:"" hidden:""`
}
