package feeds

import (
	"context"
	"slices"
	"time"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
	"github.com/datacall/datacall/worker/feeds/source"
	"github.com/datacall/datacall/worker/loads"
)

// Run runs a feed on this worker, and waits for the outcome. Without an upload
// it reads the feed's database, or the next file of its folder.
func (s *Service) Run(ctx context.Context, by client.Caller, name string, file client.Upload, request client.FeedRun) (*client.LoadRun, error) {
	if err := by.Need(client.Admin); err != nil {
		return nil, err
	}
	f, err := read(ctx, s.ledger.Pool(), name, 0)
	if err != nil {
		return nil, err
	} else if f.Template {
		return nil, client.Invalid("%s is a template: run a feed that extends it", name)
	}
	job, err := s.job(f, request)
	if err != nil {
		return nil, err
	}
	if job.Report.By = by.Name; file.Body == nil {
		return s.runSource(ctx, f, job, false)
	}
	job.Report.Source, job.Open = file.Name, f.Opener(file)
	return s.loads.Run(ctx, job)
}

// runSource reports what it lacks as a failed run, so that a schedule's trouble is seen and told of.
func (s *Service) runSource(ctx context.Context, f *stored, job loads.Job, scheduled bool) (*client.LoadRun, error) {
	failWith := func(err error) (*client.LoadRun, error) {
		job.Open = func(context.Context, []string) (*tabular.Reader, error) { return nil, err }
		return s.loads.Run(ctx, job)
	}
	if f.Source == (Source{}) {
		return nil, client.Invalid("%s has no source: give it a file with --file", f.Name)
	}
	job.Report.Source = f.Source.String()
	if err := s.checkSource(f.Source); err != nil {
		return failWith(client.Unavailable("source: %v", err))
	}
	if f.Source.Connection != "" {
		query := s.query(f.Definition, job.Arguments)
		defer query.Close()
		job.Open, job.Confirm = query.Open, query.Confirm
		return s.loads.Run(ctx, job)
	}
	folder := source.Folder(s.config.Options.Folders[f.Source.Folder])
	files, err := folder.List(f.Source.Files)
	if err != nil {
		return failWith(err)
	} else if len(files) == 0 && !scheduled {
		return nil, client.NotFound("no file matches %s", f.Source)
	}
	files, why, err := s.dueFiles(ctx, f, files, scheduled)
	if err != nil {
		return nil, err
	} else if len(files) == 0 {
		return &client.LoadRun{State: client.LoadIdle, Action: "feed", Feed: f.Name, StartedAt: time.Now(), Tables: []client.TableCounts{}, Notes: []string{why}}, nil
	}
	job.Report.Source, job.Report.MoreFiles, job.Stamp = f.Source.Folder+"/"+files[0].Name, len(files)-1, files[0].Stamp()
	file, err := folder.Open(files[0])
	if err != nil {
		return failWith(err)
	}
	defer file.Close()
	job.Open = f.Opener(client.Upload{Name: files[0].Name, Body: file})
	return s.loads.Run(ctx, job)
}

// dueFiles picks the files to load, in order, or says why there is none. A feed
// that syncs takes only the newest, which a person may also run again.
func (s *Service) dueFiles(ctx context.Context, f *stored, files []source.File, scheduled bool) (due []source.File, whyNone string, err error) {
	if f.syncs() && len(files) > 0 {
		slices.Reverse(files) // Of equally new ones, the last by name.
		if files = []source.File{slices.MaxFunc(files, func(a, b source.File) int { return a.Modified.Compare(b.Modified) })}; !scheduled {
			return files, "", nil
		}
	} else if held, err := s.held(ctx, f.Name); err != nil || len(held) > 0 {
		return nil, "a run is held, and later files wait until it is accepted or rejected", err
	}
	var stamps []string
	for _, file := range files {
		stamps = append(stamps, file.Stamp())
	}
	judged, err := s.loads.Judged(ctx, f.Name, f.version, stamps)
	slices.Sort(judged)
	for _, file := range files {
		if _, done := slices.BinarySearch(judged, file.Stamp()); done {
			continue
		} else if scheduled && time.Since(file.Modified).Abs() < s.config.Options.Settle {
			break // Later files must not overtake it.
		}
		due = append(due, file)
	}
	return due, "the folder has no new file", err
}
