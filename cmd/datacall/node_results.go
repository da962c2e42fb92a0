package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/messages/saved"
	"github.com/datacall/datacall/sqlexec/tabular"
)

type nodeResults struct {
	Call    recipientFlags `embed:""`
	Output  resultFlags    `embed:""`
	Wait    time.Duration  `default:"60s" help:"How long to wait for the result."`
	Version uint           `placeholder:"N" help:"An earlier version, in place of the latest."`
	Combine bool           `xor:"one" help:"Add up the carriers' released results by the pattern's keys."`
	Save    string         `xor:"one" placeholder:"FILE" help:"Also save it as a signed file for 'datacall verify'."`
}

func (c *nodeResults) Run(a *app) error {
	hosted, recipients, err := c.Call.open(a)
	if unknown, ok := errors.AsType[*unknownCallError](err); ok && !c.Combine {
		// It may be published while we wait.
		recipients = []node.Published{unknown.Published}
		hosted, err = a.node()
	}
	if err != nil {
		return err
	}
	for i := range recipients {
		recipients[i].Version = cmp.Or(int(c.Version), recipients[i].Version)
	}
	if c.Combine {
		return c.combine(a, hosted, recipients)
	}
	at := slices.IndexFunc(recipients, func(p node.Published) bool {
		return len(recipients) == 1 || len(c.Call.Carrier) == 0 && p.Org == a.config.Org
	})
	if at < 0 {
		return usageError("%s went to %d carriers: choose one with --carrier, or add --combine", c.Call.ID, len(recipients))
	}
	delivery, err := hosted.Result(a.ctx, recipients[at], c.Wait)
	if err != nil {
		return err
	}
	// A receipt is for the whole result, and printing one set checks only that one.
	if c.Save != "" {
		err = saveDelivery(a, c.Save, delivery)
	} else if c.Output.Set != 0 && len(delivery.Sets) > 1 {
		err = delivery.Verify(a.ctx)
	}
	if err != nil {
		return err
	}
	printed := c.Output.print(a, delivery.Result, deliveryFacts(delivery)...)
	if printed != nil && !errors.Is(printed, errPartial) {
		return printed
	}
	describeDelivery(delivery)
	if err := hosted.Confirm(a.ctx, delivery); err != nil {
		return fmt.Errorf("the result is verified, and its receipt could not be sent: %w", err)
	}
	return printed
}

func saveDelivery(a *app, path string, delivery *node.Delivery) error {
	return saveFile(path, func(w io.Writer) error { return saved.Write(a.ctx, w, delivery.Signed, delivery.Page) })
}

func deliveryFacts(d *node.Delivery) []tabular.Fact {
	return append(tabular.ManifestFacts(d.Manifest, d.Digest), tabular.BoolFact("released", d.Released), tabular.BoolFact("key_enrolled", d.Trusted),
		tabular.BoolFact("being_corrected", d.Rerun != ""))
}

func describeDelivery(d *node.Delivery) {
	m, consent := d.Manifest, "It is not released: it may not be used in a report yet."
	if d.Released {
		consent = "It is released."
	}
	note("Verified %s from %s, version %d, run %d. %s", m.CallID, m.Org, m.Version, m.Run, consent)
	if !d.Trusted {
		note("Its signer is not checked: enrol the carrier's key with `datacall node carriers add %s --key KEY`.", m.Org)
	}
	if cells := m.SmallCells; cells != nil && !cells.Suppressed {
		note("The carrier reviewed and sent %d rows under its minimum cell size of %d.", cells.Rows, cells.Minimum)
	}
	if d.Rerun != "" {
		note("The carrier has started a later run, which is %s.", d.Rerun)
	}
}

func (c *nodeResults) combine(a *app, hosted *node.Client, recipients []node.Published) error {
	sum, err := hosted.Combine(a.ctx, recipients, c.Wait)
	if err != nil {
		return err
	}
	var missing []string
	for _, absence := range sum.Missing {
		missing = append(missing, absence.String())
	}
	facts := []tabular.Fact{tabular.TextFact("id", c.Call.ID), tabular.NumberFact("version", sum.Version)}
	var notes []string
	for _, list := range []struct {
		key, label string
		names      []string
	}{
		{"carriers", "Combined", sum.Included},
		{"missing_carriers", "Missing", missing},
		{"partial_carriers", "Partial", sum.Partial},
		{"suppressing_carriers", "Suppressed small rows", sum.Suppressed},
		{"correcting_carriers", "Counted with a result that they are correcting", sum.Correcting},
		{"dropped_columns", "Left out, as neither key nor additive", sum.Dropped},
	} {
		if facts = append(facts, tabular.ListFact(list.key, list.names)); len(list.names) > 0 {
			notes = append(notes, list.label+": "+cellText(list.names))
		}
	}
	err = c.Output.print(a, sum.Result, facts...)
	if format, _ := c.Output.format(a); format == tabular.Table {
		say("\n%s", strings.Join(notes, "\n")) // A saved table must say who is missing from it.
	} else {
		note("%s", strings.Join(notes, "\n"))
	}
	if err == nil && len(missing) > 0 {
		return errPartial
	}
	return err
}
