package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// Each script asks the binary, so it never falls behind, and offers files where that has nothing.
var completionScripts = map[string]string{
	"bash": `_datacall() {
  COMPREPLY=($(datacall complete --word="$2" -- "${COMP_WORDS[@]:1:COMP_CWORD-1}" 2>/dev/null))
}
complete -o default -F _datacall datacall
`,
	"zsh": `#compdef datacall
_datacall() {
  local -a found
  found=(${(f)"$(datacall complete --word="$PREFIX" -- "${(@)words[2,CURRENT-1]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _datacall ]]; then _datacall; else compdef _datacall datacall; fi
`,
	"fish": `function __datacall_complete
    datacall complete --word=(commandline -ct) -- (commandline -opc)[2..] 2>/dev/null | string match -r '.+'
end
complete -c datacall -n '__datacall_complete >/dev/null' -f -a '(__datacall_complete)'
`,
	"powershell": `Register-ArgumentCompleter -Native -CommandName datacall -ScriptBlock {
    param($word, $command, $cursor)
    $before = @($command.CommandElements | Select-Object -Skip 1 | Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object {
"$_" })
    datacall complete "--word=$word" '--' @before 2>$null
}
`,
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish,powershell" help:"One of ${enum}."`
}

func (c *completionCommand) Run() error {
	_, err := fmt.Print(completionScripts[c.Shell])
	return err
}

// completeCommand prints what could finish Word, after the words before it.
type completeCommand struct {
	Word   string
	Before []string `arg:"" optional:"" sep:"none"`
}

func (c *completeCommand) Run(command *kong.Context) error {
	prefix := ""
	if flag, value, joined := strings.Cut(c.Word, "="); joined {
		prefix = flag + "="
		c.Word = value
		c.Before = append(c.Before, flag)
	}
	var lines strings.Builder
	for _, candidate := range c.candidates(command.Model.Node) {
		if candidate != "" && strings.HasPrefix(candidate, c.Word) {
			lines.WriteString(prefix + candidate + "\n")
		}
	}
	_, err := fmt.Print(lines.String())
	return err
}

func (c *completeCommand) candidates(command *kong.Node) (candidates []string) {
	var valueOf *kong.Flag
	arguments := 0
	for _, word := range c.Before {
		child := slices.IndexFunc(command.Children, func(child *kong.Node) bool { return child.Name == word })
		switch {
		case word == "=": // bash makes a word of it.
		case valueOf != nil:
			valueOf = nil
		case strings.HasPrefix(word, "-"):
			valueOf = flagTakingValue(command, word)
		case child >= 0:
			command = command.Children[child]
		default:
			arguments++
		}
	}
	switch {
	case valueOf != nil:
		return valueOf.EnumSlice()
	case strings.HasPrefix(c.Word, "-"):
		for _, flag := range slices.Concat(command.AllFlags(true)...) {
			candidates = append(candidates, "--"+flag.Name)
		}
	case arguments < len(command.Positional):
		return command.Positional[arguments].EnumSlice()
	default:
		for _, child := range command.Children {
			if !child.Hidden {
				candidates = append(candidates, child.Name)
			}
		}
	}
	return candidates
}

func flagTakingValue(command *kong.Node, word string) *kong.Flag {
	for _, flag := range slices.Concat(command.AllFlags(false)...) {
		if (word == "--"+flag.Name || word == "-"+string(flag.Short)) && !flag.IsBool() {
			return flag
		}
	}
	return nil
}
