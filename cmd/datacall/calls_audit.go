package main

import (
	"fmt"
	"strings"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/calls/examiner"
	"github.com/datacall/datacall/worker/client"
)

type callsAudit struct {
	ID string `arg:"" help:"The call's id."`
}

func (c *callsAudit) Run(a *app) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	audit, err := api.Audit(a.ctx, c.ID)
	if err != nil {
		return err
	}
	err = present(a, audit, showAudit)
	if err != nil || audit.Verified {
		return err
	}
	return fmt.Errorf("the audit trail of %s does not verify: %s", c.ID, audit.Problem)
}

func showAudit(audit *client.Audit) {
	g := newGrid("#", "TIME", "WHO", "DID", "VERSION", "RUN", "PATTERN", "POLICY", "RESULT", "NOTE")
	short := func(digest messages.Digest) string { return fmt.Sprintf("%.12s", digest) }
	for _, entry := range audit.Entries {
		detail := entry.Details()
		if event := detail.Event; event != nil {
			detail.Note = strings.TrimSpace(detail.Note + " " + eventDetail(*event))
		}
		if detail.Filing != nil {
			detail.Note = strings.TrimSpace(detail.Note + " " + strings.Join(examiner.Describe(detail.Filing), "; "))
		}
		g.row(entry.Seq, entry.At, entry.Actor, entry.Action, detail.Version, blankZero(detail.Run),
			short(detail.Pattern), short(detail.Policy), short(detail.Result), detail.Note)
	}
	g.print()
	if audit.Verified {
		say("\nThe chain is verified. Its head is %s", audit.Head)
	}
}
