package client

import (
	"context"
	"fmt"
	"net/http"

	"github.com/datacall/datacall/sqlexec/books"
)

// LoadTotals loads a file of the general ledger's totals, all or none. Each replaces the one of its account and period.
func (c *Client) LoadTotals(ctx context.Context, file Upload, options TotalsOptions) (*TotalsLoaded, error) {
	return decode[TotalsLoaded](ctx, c, withFile(file, "/v1/totals", queryOf(options)))
}

// CheckTotals sets the totals beside the store's figures.
func (c *Client) CheckTotals(ctx context.Context, filter TotalsFilter) (*TotalsReport, error) {
	return decode[TotalsReport](ctx, c, get("/v1/totals/check", queryOf(filter)))
}

// AcceptDifference records why a total differs. It holds while the difference stays the same.
func (c *Client) AcceptDifference(ctx context.Context, total int64, acceptance DifferenceAcceptance) (*books.Tie, error) {
	return decode[books.Tie](ctx, c, withJSON(http.MethodPost, fmt.Sprint("/v1/totals/", total, "/accept"), acceptance))
}

// RemoveTotal takes a total out of force, and returns it.
func (c *Client) RemoveTotal(ctx context.Context, total int64) (*books.Total, error) {
	return decode[books.Total](ctx, c, request{method: http.MethodDelete, path: fmt.Sprint("/v1/totals/", total)})
}
