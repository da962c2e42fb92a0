package main

import (
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/client"
)

type segmentFlags struct {
	Period    string `help:"Segments within this period, such as 2024 or 2024-Q3."`
	Request   string `help:"Segments that answer this request."`
	Recipient string `help:"Segments from this recipient."`
}

func (f segmentFlags) filter() client.SegmentFilter {
	return client.SegmentFilter{Period: f.Period, Request: f.Request, Recipient: f.Recipient}
}

// each does something to every chosen segment that is in one of the states, and lists what it did before any failure.
func (f segmentFlags) each(a *app, states []client.SegmentState, do func(*client.Client, client.Segment) (*client.Segment, error)) error {
	if f == (segmentFlags{}) {
		return usageError("choose the segments with --period, --request or --recipient")
	}
	api, err := a.api()
	if err != nil {
		return err
	}
	list, err := api.Segments(a.ctx, f.filter())
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(list.Segments, func(segment client.Segment) bool { return !slices.Contains(states, segment.State) })
	if len(chosen) == 0 {
		return errors.New("no stored segment matches: see `datacall elements segments`")
	}
	return changeSegments(a, chosen, func(segment client.Segment) (*client.Segment, error) { return do(api, segment) })
}

func changeSegments[T any](a *app, items []T, do func(T) (*client.Segment, error)) error {
	done := &client.SegmentList{Segments: []client.Segment{}}
	for _, item := range items {
		changed, err := do(item)
		if err != nil {
			return errors.Join(err, present(a, done, showSegments))
		}
		done.Segments = append(done.Segments, *changed)
	}
	return present(a, done, showSegments)
}

func showSegments(list *client.SegmentList) {
	if len(list.Segments) == 0 {
		return
	}
	g := newGrid("SEGMENT", "PERIOD", "REQUEST", "RECIPIENT", "STATE", "VALUES", "FILE", "COLLECTED")
	for _, s := range list.Segments {
		g.row(s.ID, s.Period, s.Request, s.Recipient, s.State, s.Values, s.File, s.CollectedAt)
	}
	g.print()
}

type elementsSegments struct {
	Chosen   segmentFlags `embed:""`
	Replaced bool         `help:"Also list those that a resubmission replaced."`
}

func (c *elementsSegments) Run(a *app) error {
	filter := c.Chosen.filter()
	filter.Replaced = c.Replaced
	return report(a, func(api *client.Client) (*client.SegmentList, error) { return api.Segments(a.ctx, filter) }, showSegments)
}

type elementsArchive struct {
	Dir    string       `arg:"" help:"The directory, which gets a file for each segment."`
	Chosen segmentFlags `embed:""`
}

// Run lets the worker remove a segment only once its file is on disk.
func (c *elementsArchive) Run(a *app) error {
	return c.Chosen.each(a, []client.SegmentState{client.SegmentStored},
		func(api *client.Client, s client.Segment) (*client.Segment, error) {
			if err := os.MkdirAll(c.Dir, 0o700); err != nil {
				return nil, err
			}
			hash := sha256.New()
			name := fmt.Sprintf("%s.%s.%s.%d.csv.gz", s.Period, s.Request, s.Recipient, s.ID)
			err := saveFile(filepath.Join(c.Dir, name), func(w io.Writer) error {
				compressed := gzip.NewWriter(w)
				return errors.Join(api.SegmentValues(a.ctx, s.ID, io.MultiWriter(compressed, hash)), compressed.Close())
			})
			if err != nil {
				return nil, err
			}
			return api.ArchiveSegment(a.ctx, s.ID, client.Archived{Digest: messages.Digest(hex.EncodeToString(hash.Sum(nil)))})
		})
}

type elementsRestore struct {
	Files []string `arg:"" name:"file" help:"Files that 'elements archive' wrote."`
}

func (c *elementsRestore) Run(a *app) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	return changeSegments(a, c.Files, func(path string) (*client.Segment, error) {
		return fromFile(path, func(file io.Reader) (*client.Segment, error) {
			archive, err := gzip.NewReader(file)
			if err != nil {
				return nil, err
			}
			return api.RestoreSegment(a.ctx, archive)
		})
	})
}

type elementsDrop struct {
	Chosen segmentFlags `embed:""`
}

func (c *elementsDrop) Run(a *app) error {
	states := []client.SegmentState{client.SegmentStored, client.SegmentArchived}
	return c.Chosen.each(a, states, func(api *client.Client, s client.Segment) (*client.Segment, error) {
		return api.DropSegment(a.ctx, s.ID)
	})
}
