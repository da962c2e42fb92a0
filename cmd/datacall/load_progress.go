package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"

	"github.com/datacall/datacall/worker/client"
)

// showProgress draws, on a terminal, a bar of the bytes sent, or a spinner where
// their number is not known, beside the records that the worker has read.
func showProgress(a *app, api *client.Client, upload *client.Upload, size int64, watch client.LoadFilter) (stop func()) {
	if !isTerminal(os.Stderr) {
		return func() {}
	}
	api.OnWait = nil // The bar takes the spinner's place.
	if size == 0 {
		size = -1
	}
	// One more than the file, so that the bar stays while the worker finishes.
	bar := progressbar.NewOptions64(max(size+min(size, 1), -1), progressbar.OptionSetWriter(os.Stderr), progressbar.OptionClearOnFinish(),
		progressbar.OptionShowBytes(upload.Body != nil), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetWidth(24), progressbar.OptionSetDescription("Loading"))
	if upload.Body != nil {
		upload.Body = io.TeeReader(upload.Body, bar)
	}
	ctx, cancel := context.WithCancel(a.ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		for watch.State, watch.Limit = client.LoadRunning, 1; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(500 * time.Millisecond):
			}
			if list, err := api.Loads(ctx, watch); err == nil && len(list.Runs) > 0 {
				bar.Describe(fmt.Sprintf("Run %d: %s records read", list.Runs[0].ID, humanize.Comma(list.Runs[0].Read)))
			}
		}
	})
	return func() {
		cancel()
		watching.Wait()
		_ = bar.Finish() // A bar that cannot be cleared changes nothing about the run.
	}
}
