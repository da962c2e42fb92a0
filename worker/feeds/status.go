package feeds

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/model"
)

// statuses describes one feed, or for an empty name all.
func (s *Service) statuses(ctx context.Context, name string) ([]model.FeedStatus, error) {
	rows, _ := s.ledger.Pool().Query(ctx, `SELECT resolved, version, next_run, last_success,
		(SELECT late_at FROM load_deadlines WHERE feed = name),
		CASE WHEN found_nothing_at > coalesce(last_success, '-infinity') THEN found_nothing_at END
		FROM feeds JOIN feed_versions USING (name, version) WHERE NOT removed AND $1 IN ('', name) ORDER BY name`, name)
	feeds, err := pgx.CollectRows(rows, scanStatus)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, feed := range feeds {
		names = append(names, feed.Name)
	}
	standings, err := s.loads.Standings(ctx, names...)
	for i, standing := range standings {
		feed := &feeds[i]
		feed.LastState, feed.Late = standing.LastState, standing.Late
		feed.Held, feed.OpenRejects = standing.Held, standing.OpenRejects
	}
	return feeds, err
}

func scanStatus(row pgx.CollectableRow) (f model.FeedStatus, err error) {
	var resolved string
	if err := row.Scan(&resolved, &f.Version, &f.NextRun, &f.LastSuccess, &f.DueBy, &f.FoundNothingAt); err != nil {
		return f, err
	}
	d, err := parseStored(resolved)
	if err != nil {
		return f, err
	}
	f.Name, f.Description = d.Name, d.Description
	f.Template, f.Extends = d.Template, d.Extends
	f.Tables = d.mapping().Tables()
	f.Source, f.Schedule = d.Source.String(), d.Schedule.String()
	f.ScheduleWords = d.Schedule.Words()
	return f, nil
}

// List describes every feed. It has no record value, so any role may.
func (s *Service) List(ctx context.Context, _ model.Caller) (*model.FeedList, error) {
	feeds, err := s.statuses(ctx, "")
	return &model.FeedList{Feeds: feeds}, err
}

// Show describes a feed, with a version of its definition; zero is the latest. Any role may.
func (s *Service) Show(ctx context.Context, by model.Caller, name string, version int) (*model.Feed, error) {
	f, err := read(ctx, s.ledger.Pool(), name, version)
	if err != nil {
		return nil, err
	}
	runs, err := s.loads.List(ctx, by, model.LoadFilter{Feed: name, Limit: 20})
	if err != nil {
		return nil, err
	}
	status, err := s.statuses(ctx, name)
	if err != nil {
		return nil, err
	} else if len(status) == 0 {
		return nil, model.NotFound("the feed %s has just been removed", name)
	}
	rows, _ := s.ledger.Pool().Query(ctx,
		`SELECT version, applied_at, applied_by FROM feed_versions WHERE name = $1 ORDER BY version DESC LIMIT 100`, name)
	versions, err := pgx.CollectRows(rows, pgx.RowToStructByPos[model.FeedVersion])
	feed := &model.Feed{FeedStatus: status[0], Definition: f.text, Resolved: f.resolved, Versions: versions, Runs: runs.Runs}
	for _, name := range slices.Sorted(maps.Keys(f.Params)) {
		param := f.Params[name]
		feed.Params = append(feed.Params, model.FeedParam{Name: name, Description: param.Description, Default: param.Default})
	}
	return feed, err
}
