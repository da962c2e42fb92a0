package main

import (
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/script"
)

// paramFlags are shared by every command that takes parameters.
type paramFlags struct {
	Param []string `sep:"none" placeholder:"NAME=VALUE" help:"Give a parameter a value. Repeat it for each."`
}

func (f paramFlags) arguments() (messages.Arguments, error) {
	arguments := messages.Arguments{}
	for _, param := range f.Param {
		name, value, ok := strings.Cut(param, "=")
		if _, repeated := arguments[name]; !ok || repeated {
			return nil, usageError("--param takes NAME=VALUE, once for each name; got %q", param)
		}
		arguments[name] = value
	}
	return arguments, nil
}

// patternFlags name a pattern file, with values for its parameters.
type patternFlags struct {
	File   string     `arg:"" name:"pattern" help:"A .sql, .yaml or openIDL .json file."`
	Params paramFlags `embed:""`
}

func (f patternFlags) load() (*messages.Pattern, messages.Arguments, error) {
	arguments, err := f.Params.arguments()
	if err != nil {
		return nil, nil, err
	}
	pattern, err := script.Load(f.File)
	return pattern, arguments, err
}
