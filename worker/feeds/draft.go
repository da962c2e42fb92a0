package feeds

import (
	"cmp"
	"context"
	"io"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/worker/feeds/draft"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
)

// Draft writes a definition proposed from a sample of a file, and stores nothing.
func (s *Service) Draft(ctx context.Context, by model.Caller, sample model.Upload, request model.Draft, w io.Writer) error {
	if err := by.Need(model.Admin); err != nil {
		return err
	}
	options, err := loads.ParseFileOptions(request.Read, loads.FileOptions{})
	if err != nil {
		return err
	}
	conn, err := s.ledger.LongPool().Acquire(ctx)
	if err != nil {
		return ledger.Outage(err)
	}
	table, err := bulk.Describe(ctx, conn.Conn(), s.loads.Schemas(), request.Table)
	conn.Release()
	if err != nil {
		return loads.Explain(err)
	}
	reader, err := options.Opener(sample)(ctx, nil)
	if err != nil {
		return loads.Explain(err)
	}
	defer reader.Close()
	proposal, err := draft.Propose(cmp.Or(request.Name, table.Name), table, reader, options)
	if err != nil {
		return loads.Explain(err)
	} else if request.Sheet {
		return proposal.WriteSheet(w)
	}
	return proposal.WriteYAML(w)
}
