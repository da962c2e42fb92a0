package feeds

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/datacall/datacall/worker/feeds/source"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/model"
)

// arrivingError says that the next file was written so lately that its transfer may only have paused.
type arrivingError struct{ settlesAt time.Time }

func (e *arrivingError) Error() string { return "the next file may still be arriving" }

// stalledFactor is how many times as long a file must be left alone if it looks cut.
const stalledFactor = 12

// checkSettled returns an [arrivingError] until a file has been left alone for long enough.
func (s *Service) checkSettled(folder source.Folder, file source.File) error {
	quietTime := s.config.Options.QuietTime
	if folder.StopsWithinALine(file) {
		quietTime *= stalledFactor
	}
	if time.Since(file.Modified).Abs() < quietTime {
		return &arrivingError{settlesAt: file.Modified.Add(quietTime)}
	}
	return nil
}

// runFolder runs a feed on the next file of its folder. A schedule gets an [arrivingError] until that file has settled.
func (s *Service) runFolder(ctx context.Context, f *stored, spec loads.Spec, scheduled bool) (*model.LoadRun, error) {
	folder := source.Folder(s.config.Options.Folders[f.Source.Folder])
	files, err := folder.List(f.Source.Files)
	if err != nil {
		return s.failRun(ctx, spec, err)
	}
	if len(files) == 0 && !scheduled {
		return nil, model.NotFound("no file matches %s", f.Source)
	}
	due, err := s.dueFiles(ctx, f, files, scheduled)
	if err != nil {
		return nil, err
	}
	waiting, err := s.waitsForHeldRun(ctx, f, folder, due)
	switch {
	case err != nil:
		return nil, err
	case waiting:
		return idleRun(f, "a run is held, and later files wait until it is accepted or rejected"), nil
	case len(due) == 0:
		_, err := s.ledger.Pool().Exec(ctx, `UPDATE feeds SET found_nothing_at = $2 WHERE name = $1`, f.Name, time.Now())
		return idleRun(f, "the folder has no new file"), ledger.Outage(err)
	}

	next := due[0]
	if scheduled {
		err := s.checkSettled(folder, next)
		if err != nil {
			return nil, err
		}
	}
	spec.Report.Source, spec.Report.MoreFiles = f.Source.Folder+"/"+next.Name, len(due)-1
	spec.File, err = s.identify(ctx, f, folder, next)
	if err != nil {
		return s.failRun(ctx, spec, err)
	}
	file, err := folder.Open(next)
	if err != nil {
		return s.failRun(ctx, spec, err)
	}
	defer file.Close()
	spec.ReadFile(model.Upload{Name: next.Name, Body: file}, f.FileOptions)
	return s.loads.Run(ctx, spec)
}

func idleRun(f *stored, why string) *model.LoadRun {
	return &model.LoadRun{
		State: model.LoadIdle, Action: "feed", Feed: f.Name, StartedAt: time.Now(), Tables: []model.TableCounts{}, Notes: []string{why},
	}
}

// dueFiles picks the files to load, in order. A feed that syncs takes only the newest, which a person may also run again.
func (s *Service) dueFiles(ctx context.Context, f *stored, files []source.File, scheduled bool) (due []source.File, err error) {
	if f.syncs() && len(files) > 0 {
		slices.Reverse(files) // Of equally new ones, the last by name.
		files = []source.File{slices.MaxFunc(files, func(a, b source.File) int { return a.Modified.Compare(b.Modified) })}
		if !scheduled {
			return files, nil
		}
	}
	var stamps []string
	for _, file := range files {
		stamps = append(stamps, file.Stamp())
	}
	judged, err := s.loads.Judged(ctx, f.Name, f.version, stamps)
	slices.Sort(judged)
	for _, file := range files {
		_, done := slices.BinarySearch(judged, file.Stamp())
		if !done {
			due = append(due, file)
		}
	}
	return due, err
}

// waitsForHeldRun reports that a held run must be decided first. It need not be if it read only the start of the next file.
func (s *Service) waitsForHeldRun(ctx context.Context, f *stored, folder source.Folder, due []source.File) (bool, error) {
	if f.syncs() {
		return false, nil
	}
	held, err := s.held(ctx, f.Name)
	if err != nil || len(held) == 0 || len(due) == 0 {
		return len(held) > 0, err
	}
	next, err := s.compareVersions(ctx, f, folder, due[0])
	return len(next.CutHeld) < len(held), err
}

// identify describes a file for its run. A feed that syncs reads all of its source each time, and needs only the stamp.
func (s *Service) identify(ctx context.Context, f *stored, folder source.Folder, file source.File) (loads.FolderFile, error) {
	if f.syncs() {
		return loads.FolderFile{Stamp: file.Stamp()}, nil
	}
	identified, err := s.compareVersions(ctx, f, folder, file)
	if err != nil {
		return identified, err
	}
	identified.Digest, err = digestOf(folder, file, math.MaxInt64)
	return identified, err
}

// compareVersions finds the runs that read a file of this name, and whether it has only grown since.
func (s *Service) compareVersions(ctx context.Context, f *stored, folder source.Folder, file source.File) (loads.FolderFile, error) {
	compared := loads.FolderFile{Stamp: file.Stamp(), Size: file.Size}
	versions, err := s.loads.FileVersions(ctx, f.Name, strconv.Quote(file.Name))
	if err != nil {
		return compared, err
	}
	for _, version := range versions {
		start, err := digestOf(folder, file, version.Size)
		if err != nil {
			return compared, err
		}
		grown := file.Size > version.Size && start == version.Digest
		if version.State == model.LoadApplied {
			compared.Earlier, compared.Grown = version.Run, grown
		} else if grown {
			compared.CutHeld = append(compared.CutHeld, version.Run)
		}
	}
	return compared, nil
}

// digestOf hashes up to size bytes from the start of a file.
func digestOf(folder source.Folder, file source.File, size int64) (string, error) {
	content, err := folder.Open(file)
	if err != nil {
		return "", err
	}
	defer content.Close()
	hash := xxh3.New()
	_, err = io.Copy(hash, io.LimitReader(content, size))
	return fmt.Sprintf("%x", hash.Sum128().Bytes()), err
}
