package main

import (
	"strings"

	"github.com/datacall/datacall/messages"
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
