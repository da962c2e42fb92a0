package main

import "github.com/datacall/datacall/worker/client"

type consoleCommand struct{}

func (*consoleCommand) Run(a *app) error {
	makeLink := func(api *client.Client) (*client.ConsoleLink, error) { return api.ConsoleLink(a.ctx) }
	return report(a, makeLink, func(link *client.ConsoleLink) {
		say("%s", link.URL)
		note("This link signs one browser in with your token's rights. It works once, until %s.", cellText(link.ExpiresAt))
	})
}
