package feeds

import (
	"cmp"
	"time"

	"github.com/datacall/datacall/worker/loads"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/notify"
)

// Definition is a feed, as docs/feeds.md describes it. It holds no secret, and
// reaches only what the worker's configuration names.
type Definition struct {
	Name        string `yaml:"name"`
	Description string `yaml:"description,omitempty"`
	// A Template is only for others to extend, and may be incomplete.
	Template bool   `yaml:"template,omitempty"`
	Extends  string `yaml:"extends,omitempty"`

	Source            Source `yaml:"source,omitempty"`
	loads.FileOptions `yaml:",inline"`
	mapping.Mapping   `yaml:",inline"`

	// Mode is sync or, for a feed with a key, upsert. Only sync deletes, and it is the default only with a key.
	Mode    string   `yaml:"mode,omitempty"`
	Adopt   bool     `yaml:"adopt,omitempty"`
	Period  *Period  `yaml:"period,omitempty"`
	History *History `yaml:"history,omitempty"`

	Threshold       loads.Threshold `yaml:"threshold,omitempty"`
	RejectThreshold loads.Threshold `yaml:"reject_threshold,omitempty"`
	Schedule        Schedule        `yaml:"schedule,omitempty"`
	// LateAfter is how long the feed may go without an applied run.
	LateAfter time.Duration `yaml:"late_after,omitempty"`
	Notify    Notify        `yaml:"notify,omitempty"`
}

// Source is a folder or a database. A feed without one takes only uploads.
type Source struct {
	Folder string `yaml:"folder,omitempty"`
	// Files is a pattern within the folder, "*" by default.
	Files      string `yaml:"files,omitempty"`
	Connection string `yaml:"connection,omitempty"`
	Table      string `yaml:"table,omitempty"`
	Query      string `yaml:"query,omitempty"`
}

// Period says, for a feed without a key, which rows cover the same time.
type Period struct {
	Column string        `yaml:"column"`
	By     mapping.Names `yaml:"by,omitempty"`
	// Unit is month by default, or quarter or year.
	Unit string `yaml:"unit,omitempty"`
	// Within are further columns that a replacement goes by. See [Period.within] for the default.
	Within *mapping.Names `yaml:"within,omitempty"`
	// GapYears is the longest gap between a file's months that does not hold it: 5 by default, and 0 for any.
	GapYears *int `yaml:"gap_years,omitempty"`
	// Year names a parameter. The gap from the file's latest month to that year counts too.
	Year string `yaml:"year,omitempty"`
}

// History is the table of an entity's dated attributes. Its key is the entity's, with Source and Date.
type History struct {
	mapping.Row `yaml:",inline"`
	Date        string `yaml:"date"`
	// Source is filled with the feed's name, unless a field fills it.
	Source string `yaml:"source"`
}

// Notify says who is told when a run ends.
type Notify struct {
	notify.Recipients `yaml:",inline"`
	// On limits that to some outcomes.
	On []string `yaml:"on,omitempty"`
}

const (
	modeSync   = "sync"
	modeUpsert = "upsert"
)

func (s Source) String() string {
	switch {
	case s.Folder != "":
		return s.Folder + "/" + cmp.Or(s.Files, "*")
	case s.Connection != "":
		return s.Connection + ": " + cmp.Or(s.Table, "query")
	}
	return ""
}

// syncs reports a feed whose source has all of its records, so that one which is missing has left.
func (d *Definition) syncs() bool {
	return d.Mode == modeSync || d.Mode == "" && d.Keyed() && d.History == nil
}
