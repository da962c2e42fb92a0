package model

import (
	"time"

	"github.com/datacall/datacall/sqlexec/tabular"
)

// FeedStatus is a feed's latest version, and how it stands.
type FeedStatus struct {
	Name        string   `json:"name"`
	Version     int      `json:"version"`
	Description string   `json:"description,omitempty"`
	Template    bool     `json:"template,omitempty" doc:"It is only for other feeds to extend"`
	Extends     string   `json:"extends,omitempty"`
	Tables      []string `json:"tables"`
	Source      string   `json:"source,omitempty" doc:"Empty if it takes only uploads"`
	Schedule    string   `json:"schedule,omitempty"`

	NextRun        *time.Time `json:"next_run,omitempty"`
	LastSuccess    *time.Time `json:"last_success,omitempty"`
	LastState      LoadState  `json:"last_state,omitempty" doc:"Of its latest run, dry runs aside"`
	Late           bool       `json:"late"`
	ScheduleWords  string     `json:"schedule_words,omitempty" doc:"The schedule as a person would say it"`
	DueBy          *time.Time `json:"due_by,omitempty" doc:"When it is late, or became so"`
	FoundNothingAt *time.Time `json:"found_nothing_at,omitempty" doc:"The last look in its folder, if that found no new file"`
	Held           []int64    `json:"held" doc:"The runs that wait for a person"`
	OpenRejects    int64      `json:"open_rejects"`
}

// Feed is a feed with one version of its definition, and its latest runs.
type Feed struct {
	FeedStatus
	Definition string        `json:"definition" doc:"As YAML, as it was applied"`
	Resolved   string        `json:"resolved" doc:"The same with its template filled in"`
	Versions   []FeedVersion `json:"versions" doc:"Newest first"`
	Runs       []LoadRun     `json:"runs" doc:"The latest 20, with their counts only"`
	Params     []FeedParam   `json:"params,omitempty"`
}

// FeedVersion is one applied definition.
type FeedVersion struct {
	Version   int       `json:"version"`
	AppliedAt time.Time `json:"applied_at"`
	AppliedBy string    `json:"applied_by"`
}

// FeedList is every feed and template, by name.
type FeedList struct {
	Feeds []FeedStatus `json:"feeds"`
}

// AppliedFeed is the outcome of applying a definition.
type AppliedFeed struct {
	Name      string   `json:"name"`
	Version   int      `json:"version"`
	Changed   bool     `json:"changed" doc:"False if the latest version was the same"`
	Extenders []string `json:"extenders,omitempty" doc:"The feeds that extend it, and got a new version too"`
}

// FeedRun says how a feed is to be run.
type FeedRun struct {
	RunOptions
	Params  []string `query:"param,explode" doc:"NAME=VALUE"`
	Expect  []string `query:"expect,explode" maxItems:"32" doc:"NAME=NUMBER: hold the run unless that control total is this"`
	Full    bool     `query:"full" doc:"Rewrite all of the feed's rows, changed or not"`
	Replace string   `query:"replace" doc:"A period whose rows this file replaces: 2025, 2025-Q1, 2025-03, or FIRST..LAST"`
	Read    string   `query:"read" doc:"File and value settings as YAML or JSON, over the feed's own"`
}

// Draft asks for a definition to be proposed from a sample.
type Draft struct {
	Table string `query:"table" required:"true"`
	Name  string `query:"name" doc:"The table's by default"`
	Sheet bool   `query:"sheet" doc:"A workbook to edit, in place of YAML"`
	Read  string `query:"read" doc:"File and value settings as YAML or JSON"`
}

// AsOf asks what was known of entities on a day.
type AsOf struct {
	Date   string         `query:"date" required:"true" format:"date"`
	Key    []string       `query:"key,explode" doc:"One entity's key, a value for each of its columns; all by default"`
	Format tabular.Format `query:"format" enum:"table,csv,json,jsonl,xlsx,parquet" default:"csv"`
}
