package feeds

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/worker/client"
)

// statuses describes one feed, or for an empty name all.
func (s *Service) statuses(ctx context.Context, name string) ([]client.FeedStatus, error) {
	// Open rejects are not indexed by feed, so they are summed once for all feeds.
	rows, _ := s.ledger.Pool().Query(ctx, `WITH open AS MATERIALIZED (
			SELECT feed, sum(open_rejects)::bigint AS rejects FROM load_runs WHERE open_rejects > 0 GROUP BY feed)
		SELECT resolved, version, next_run, last_success,
			coalesce((SELECT state FROM load_runs WHERE feed = name AND state <> 'dry_run' ORDER BY id DESC LIMIT 1), ''),
			EXISTS (SELECT FROM load_deadlines WHERE feed = name AND late_at < now()),
			ARRAY(SELECT id FROM load_runs WHERE state = 'held' AND feed = name ORDER BY id),
			coalesce((SELECT rejects FROM open WHERE feed = name), 0)
		FROM feeds JOIN feed_versions USING (name, version) WHERE NOT removed AND $1 IN ('', name) ORDER BY name`, name)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (f client.FeedStatus, err error) {
		var resolved string
		if err := row.Scan(&resolved, &f.Version, &f.NextRun, &f.LastSuccess, &f.LastState, &f.Late, &f.Held, &f.OpenRejects); err != nil {
			return f, err
		}
		d, err := parseStored(resolved)
		if err != nil {
			return f, err
		}
		f.Name, f.Description, f.Template, f.Extends = d.Name, d.Description, d.Template, d.Extends
		f.Tables, f.Source, f.Schedule = d.mapping().Tables(), d.Source.String(), d.Schedule.String()
		return f, nil
	})
}

// List describes every feed. It has no record value, so any role may.
func (s *Service) List(ctx context.Context, _ client.Caller) (*client.FeedList, error) {
	feeds, err := s.statuses(ctx, "")
	return &client.FeedList{Feeds: feeds}, err
}

// Show describes a feed, with a version of its definition; zero is the latest. Any role may.
func (s *Service) Show(ctx context.Context, by client.Caller, name string, version int) (*client.Feed, error) {
	f, err := read(ctx, s.ledger.Pool(), name, version)
	if err != nil {
		return nil, err
	}
	runs, err := s.loads.List(ctx, by, client.LoadFilter{Feed: name, Limit: 20})
	if err != nil {
		return nil, err
	}
	status, err := s.statuses(ctx, name)
	if err != nil {
		return nil, err
	} else if len(status) == 0 {
		return nil, client.NotFound("the feed %s has just been removed", name)
	}
	rows, _ := s.ledger.Pool().Query(ctx, `SELECT version, applied_at, applied_by FROM feed_versions WHERE name = $1 ORDER BY version DESC LIMIT 100`, name)
	versions, err := pgx.CollectRows(rows, pgx.RowToStructByPos[client.FeedVersion])
	return &client.Feed{FeedStatus: status[0], Definition: f.text, Resolved: f.resolved, Versions: versions, Runs: runs.Runs}, err
}
