package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/datacall/datacall/messages/node"
	"github.com/datacall/datacall/messages/saved"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
)

type nodeResults struct {
	Call    recipientFlags `embed:""`
	Output  resultFlags    `embed:""`
	Wait    time.Duration  `default:"60s" help:"How long to wait for the result."`
	Version uint           `placeholder:"N" help:"An earlier version, in place of the latest."`
	Combine bool           `xor:"one" help:"Add up the carriers' released results by the pattern's keys."`
	Fewest  uint           `name:"min-carriers" placeholder:"N" help:"With --combine, hide what fewer than N carriers stand behind."`
	Shown   disjointFlag   `embed:""`
	Save    string         `xor:"one" placeholder:"FILE" help:"Also save it as a signed file for 'datacall verify'."`
}

func (c *nodeResults) Run(a *app) error {
	if c.Fewest > 0 && !c.Combine {
		return usageError("--min-carriers needs --combine")
	}
	if len(c.Shown.Disjoint) > 0 && c.Fewest == 0 {
		return usageError("--disjoint needs --min-carriers")
	}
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
		return fmt.Errorf("the result is whole, and its receipt could not be sent: %w", err)
	}
	return printed
}

func saveDelivery(a *app, path string, delivery *node.Delivery) error {
	return saveFile(path, func(w io.Writer) error { return saved.Write(a.ctx, w, delivery.Signed, delivery.Page) })
}

func deliveryFacts(d *node.Delivery) []writers.Fact {
	facts := append(writers.ManifestFacts(d.Manifest, d.Digest),
		writers.BoolFact("released", d.Released), writers.BoolFact("key_enrolled", d.Trusted),
		writers.BoolFact("being_corrected", d.Rerun != ""))
	if d.Note != "" {
		facts = append(facts, writers.TextFact("note", d.Note))
	}
	return append(facts, writers.SignatureFacts(d.Signed)...)
}

func describeDelivery(d *node.Delivery) {
	m, consent := d.Manifest, "It is not released: it may not be used in a report yet."
	if d.Released {
		consent = "It is released."
	}
	which := fmt.Sprintf("%s from %s, version %d, run %d", m.CallID, m.Org, m.Version, m.Run)
	if d.Trusted {
		note("Verified %s. %s", which, consent)
	} else {
		note("%s: intact, signer unchecked. %s", which, consent)
		note("Enrol the carrier's key with `datacall node carriers add %s --key KEY`.", m.Org)
	}
	if d.Note != "" {
		note("The carrier's note: %s", d.Note)
	}
	if cells := m.SmallCells; cells != nil && !cells.Suppressed {
		note("The carrier reviewed and sent %d rows under its minimum cell size of %d.", cells.Rows, cells.Minimum)
	}
	if d.Rerun != "" {
		note("The carrier has started a later run, which is %s.", d.Rerun)
	}
}
