package session

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/findings"
	"github.com/datacall/datacall/sqlexec/script"
)

// raisedError blames statement for an error that Postgres sent.
func raisedError(raised *pgconn.PgError, statement script.Statement) *findings.PatternError {
	place := statement.Place
	place.Line += strings.Count(BeforePosition(statement.SQL, raised.Position), "\n")
	failure := &findings.PatternError{
		SQLState: raised.Code,
		Message:  findings.Clip(raised.Message),
		Detail:   findings.Clip(raised.Detail),
		Hint:     findings.Clip(raised.Hint),
	}
	failure.Raised = &findings.Raised{
		Position:         raised.Position,
		InternalQuery:    raised.InternalQuery,
		InternalPosition: raised.InternalPosition,
		Where:            raised.Where,
		Routine:          raised.Routine,
	}
	if failure.Detail == "" {
		failure.Detail = findings.Clip(raised.Where)
	}
	return failure.At(place)
}

// BeforePosition returns what precedes an error's position, which Postgres counts in characters from 1.
func BeforePosition(sql string, position int32) string {
	for offset := range sql {
		position--
		if position <= 0 {
			return sql[:offset]
		}
	}
	return sql
}

// RaisedByPostgres returns err if it is an error of the pattern's that Postgres
// raised, which leaves the session in step, and otherwise nil.
func RaisedByPostgres(err error) *findings.PatternError {
	if failure, ok := errors.AsType[*findings.PatternError](err); ok && failure.Raised != nil {
		return failure
	}
	return nil
}

// CheckVersions returns a [*findings.VersionError] unless the HDS and its packs are those that a pattern was written for.
func (t *Transaction) CheckVersions(required messages.Requirements) error {
	if required.HDS == "" && len(required.Packs) == 0 {
		return nil
	}
	if err := t.Sync(); err != nil {
		return err
	}
	if required.HDS != "" && !satisfies(t.HDSVersion, required.HDS) {
		return &findings.VersionError{Required: required.HDS, Actual: t.HDSVersion}
	}
	for _, name := range slices.Sorted(maps.Keys(required.Packs)) {
		installed := t.Packs.Version(name)
		if !satisfies(installed, required.Packs[name]) {
			return &findings.VersionError{Pack: name, Required: required.Packs[name], Actual: installed}
		}
	}
	return nil
}

func satisfies(version, versionRange string) bool {
	constraint, _ := semver.NewConstraint(versionRange) // Compiling has checked the range.
	parsed, err := semver.NewVersion(version)
	return err == nil && constraint.Check(parsed)
}
