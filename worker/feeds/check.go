package feeds

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

// settingError says which top-level key of a definition is at fault.
type settingError struct {
	key string
	error
}

func (e *settingError) Error() string { return e.key + ": " + e.error.Error() }

func unless(ok bool, reason string) error {
	if ok {
		return nil
	}
	return errors.New(reason)
}

// check finds what is wrong without the database.
func (s *Service) check(d *Definition) error {
	if err := d.Check(); err != nil {
		return model.Invalid("%v", err)
	}
	faults := map[string]error{
		"source":           cmp.Or(s.checkSource(d.Source), s.checkQuery(d)),
		"threshold":        d.Threshold.Check(),
		"reject_threshold": d.RejectThreshold.Check(),
		"schedule":         d.checkSchedule(),
		"notify":           cmp.Or(s.config.Notifier.Check(d.Notify.Recipients), d.Notify.check()),
		"late_after":       unless(d.LateAfter >= 0, "it cannot be negative"),
		"mode": unless(d.Mode == "" || d.History == nil && (d.Mode == modeSync || d.Keyed() && d.Mode == modeUpsert),
			"use sync or, with a key, upsert; a feed with a history has no mode"),
		"adopt": unless(!d.Adopt || d.Keyed(), "it needs a key"),
		"rows":  d.checkTypes(),
	}
	if p := d.Period; p != nil {
		_, hasYear := d.Params[p.Year]
		faults["period"] = cmp.Or(
			unless(!d.Keyed(), "it is for a feed without a key"),
			unless(p.Column != "", "it needs a column"),
			unless(slices.Contains([]string{"", "month", "quarter", "year"}, p.Unit), "its unit is month, quarter or year"),
			unless(p.Year == "" || hasYear, "its year must name one of the params"),
			unless(p.GapYears == nil || *p.GapYears >= 0 && *p.GapYears < 10_000, "its gap_years must be from 0 to 9999"))
	}
	if h := d.History; h != nil {
		faults["history"] = cmp.Or(unless(len(d.Key) > 0 && len(d.Rows) == 0, "it needs the table and key of the entity, and no rows"),
			unless(h.Table != "" && h.Table != d.Table && h.Date != "" && h.Source != "" && h.Key == nil,
				"it needs a table of its own, date and source, and no key"))
	}
	for _, key := range slices.Sorted(maps.Keys(faults)) {
		if faults[key] != nil {
			return &settingError{key, faults[key]}
		}
	}
	return nil
}

func (s *Service) checkSource(from Source) error {
	_, hasFolder := s.config.Options.Folders[from.Folder]
	_, hasConnection := s.config.Options.Connections[from.Connection]
	_, badPattern := path.Match(from.Files, "")
	switch {
	case from == Source{}:
		return nil
	case from.Folder != "" && from.Connection+from.Table+from.Query == "":
		return cmp.Or(unless(hasFolder,
			fmt.Sprintf("there is no folder %q under feeds.folders in the worker's configuration", from.Folder)),
			unless(badPattern == nil && fs.ValidPath(cmp.Or(from.Files, "*")),
				"files must be a pattern within the folder, such as agents-*.csv"))
	case from.Connection != "" && from.Folder+from.Files == "" && (from.Table == "") != (from.Query == ""):
		// The name is not quoted, as someone may have put a URL with its password there.
		return unless(hasConnection, "its connection is not a name under feeds.connections in the worker's configuration")
	}
	return errors.New("give a folder and files, or a connection with a table or a query")
}

// checkTypes refuses a misspelt type, whose records would all be filtered.
func (d *Definition) checkTypes() error {
	has := func(name string, skipped bool) bool {
		return d.Layout != nil && slices.ContainsFunc(d.Layout.Types, func(t tabular.RecordType) bool {
			return t.Name == name && t.Skip == skipped
		})
	}
	for _, row := range append([]mapping.Row{d.Row}, d.Rows...) {
		if row.Type != "" && !has(row.Type, false) {
			return fmt.Errorf("the layout has no type %q whose records are read", row.Type)
		}
	}
	if trailer := d.Control.Trailer; trailer != nil && !has(trailer.Type, true) {
		return fmt.Errorf("the layout has no type %q with skip, for control.trailer", trailer.Type)
	}
	return nil
}

var outcomes = []string{
	string(model.LoadApplied), string(model.LoadHeld), string(model.LoadFailed), string(model.LoadDropped), string(model.LoadUndone),
	withRejects,
}

// withRejects is the outcome, beside its state, of a run that rejected any record.
const withRejects = "rejects"

func (n Notify) check() error {
	return unless(!slices.ContainsFunc(n.On, func(outcome string) bool { return !slices.Contains(outcomes, outcome) }),
		fmt.Sprintf("on takes any of %v", outcomes))
}
