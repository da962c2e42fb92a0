// Datacall answers regulators' data calls from a carrier's own Postgres.
// Each command has a file here, which holds only its flags, wiring and printing.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/datacall/datacall/worker"
)

type commandLine struct {
	Flags globalFlags `embed:""`

	Demo demoCommand `cmd:"" group:"Try it" help:"Take a call through its whole life on an embedded stack, and print the report."`
	Dev  devCommand  `cmd:"" group:"Try it" help:"Run Postgres, NATS and a worker on this machine, kept in a directory."`

	Init       initCommand       `cmd:"" group:"Set up" help:"Create or upgrade the roles, schemas, tables and rule functions."`
	Packs      packsCommand      `cmd:"" group:"Set up" help:"List and install lines of business: their tables, edits and rules."`
	Expose     exposeCommand     `cmd:"" group:"Set up" help:"Set what patterns may read; alone, list it."`
	Worker     workerCommand     `cmd:"" group:"Set up" help:"Run the service: take calls, run feeds, and serve the API and the console."`
	Tokens     tokensCommand     `cmd:"" group:"Set up" help:"Manage the API's tokens."`
	Whoami     whoamiCommand     `cmd:"" group:"Set up" help:"Show the carrier's id and signing key, and this token's role."`
	Doctor     doctorCommand     `cmd:"" group:"Set up" help:"Check the configuration against its servers, and say what to fix."`
	Console    consoleCommand    `cmd:"" group:"Set up" help:"Print a link that signs a browser in to the review console."`
	Completion completionCommand `cmd:"" group:"Set up" help:"Print a shell's completion script."`
	Complete   completeCommand   `cmd:"" group:"Set up" hidden:""`
	Version    versionCommand    `cmd:"" group:"Set up" help:"Print the version."`

	Run   runCommand   `cmd:"" group:"Patterns" help:"Run a pattern in the sandbox. Nothing is sent."`
	Check checkCommand `cmd:"" group:"Patterns" help:"Rehearse a pattern on empty tables."`
	Forms formsCommand `cmd:"" group:"Patterns" help:"Draft and test the forms that fill a requester's own file."`
	Rules rulesCommand `cmd:"" group:"Patterns" help:"Read the rules that patterns share."`

	Calls callsCommand `cmd:"" group:"Calls" help:"The carrier's side of a call."`

	Edits      editsCommand      `cmd:"" group:"Data" help:"The checks that a table's records must pass."`
	Periods    periodsCommand    `cmd:"" group:"Data" help:"Record the months for which there is nothing to load."`
	Totals     totalsCommand     `cmd:"" group:"Data" help:"Tie the store to the general ledger."`
	Load       loadCommand       `cmd:"" group:"Data" help:"Write a file to a table, matching columns by header."`
	Loads      loadsCommand      `cmd:"" group:"Data" help:"The history of loads and feeds, and their rejects."`
	Feeds      feedsCommand      `cmd:"" group:"Data" help:"Define, run and watch feeds."`
	Records    recordsCommand    `cmd:"" group:"Data" help:"Read or delete a table's records by query."`
	Snapshot   snapshotCommand   `cmd:"" group:"Data" help:"Save tables as sorted text, and compare with them later."`
	Elements   elementsCommand   `cmd:"" group:"Data" help:"The catalog of data that can be asked for by template, and its stored values."`
	Templates  templatesCommand  `cmd:"" group:"Data" help:"Ask departments and agents for elements, and collect their answers."`
	Deliveries deliveriesCommand `cmd:"" group:"Data" help:"Turn collected values into tables that a data call can read."`

	Node   nodeCommand   `cmd:"" group:"Hosted node" help:"The hosted node's side of a call."`
	Verify verifyCommand `cmd:"" group:"Hosted node" help:"Check a saved result, offline."`
}

// The exit codes, other than 0 for done.
const (
	exitFailed  = 1
	exitUsage   = 2
	exitPartial = 3
	exitHeld    = 4
)

// exitError gives an error its exit code. With no error, all has been said already.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return fmt.Sprint(e.err) }

// errPartial ends a command that was done with records rejected or excluded.
var errPartial = &exitError{code: exitPartial}

func usageError(format string, args ...any) error {
	return &exitError{exitUsage, fmt.Errorf(format, args...)}
}

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.

	err := execute(ctx, args)
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[*exitError](err)
	if !ok {
		exit = &exitError{exitFailed, err}
		if _, ok := errors.AsType[*worker.ConfigError](err); ok {
			exit.code = exitUsage
		}
	}
	if exit.err != nil {
		fmt.Fprintln(os.Stderr, "datacall:", visibleLines(err.Error()))
	}
	return exit.code
}

func execute(ctx context.Context, args []string) error {
	var line commandLine
	parser := kong.Must(&line, kong.Name("datacall"), kong.Description("Answer regulators' data calls from your own Postgres."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, FlagsLast: true}),
		kong.Vars{"formats": "table,csv,json,jsonl,xlsx,parquet"})
	command, err := parser.Parse(spelledOut(args))
	if err != nil {
		return usageError("%w\nSee `%s --help`", err, commandReached(err))
	}
	app, err := newApp(ctx, line.Flags)
	if err != nil {
		return err
	}
	defer app.close()
	return command.Run(app)
}

// spelledOut turns the customary ways to ask for help and the version into ones that the parser knows.
func spelledOut(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return append(args[1:], "--help")
	case len(args) == 1 && args[0] == "--version": // Not a flag, since commands have a --version of their own: a call's.
		return []string{"version"}
	}
	return args
}

// commandReached is as much of a command as was understood before err.
func commandReached(err error) string {
	command := "datacall"
	if refusal, ok := errors.AsType[*kong.ParseError](err); ok && refusal.Context != nil {
		for _, step := range refusal.Context.Path {
			if step.Command != nil {
				command += " " + step.Command.Name
			}
		}
	}
	return command
}
