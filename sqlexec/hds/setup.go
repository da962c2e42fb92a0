package hds

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

const (
	// Version is the version of the roles, schemas and initial packs, which hds_version() returns.
	Version = "1.0.1"
	// LedgerSchema is where the worker keeps its own tables.
	LedgerSchema = "datacall"
	// OldestPostgres and NewestPostgres bound the major versions that an HDS can run on.
	OldestPostgres = 15
	NewestPostgres = 18

	// maxNameBytes is where Postgres silently cuts a name.
	maxNameBytes = 63
)

// Schemas name the two schemas that patterns see.
type Schemas struct {
	// Base holds the carrier's data.
	Base string `yaml:"base"`
	// Patterns holds the rule functions and a running pattern's scratch objects.
	Patterns string `yaml:"patterns"`
}

// DefaultSchemas are named as openIDL names them.
var DefaultSchemas = Schemas{Base: "openidl_base", Patterns: "openidl_ep"}

// Validate refuses names that Postgres would cut, and schemas that are not apart.
func (s Schemas) Validate() error {
	if err := errors.Join(checkName("base schema", s.Base), checkName("patterns schema", s.Patterns)); err != nil {
		return err
	}
	if s.Base == s.Patterns || s.Base == LedgerSchema || s.Patterns == LedgerSchema {
		return fmt.Errorf("the base schema, the patterns schema and the ledger (%s) must be three different schemas", LedgerSchema)
	}
	return nil
}

// Setup describes an HDS. Its roles' names and passwords come from their URLs
// alone, never from PGUSER or PGPASSWORD, which may be the administrator's. A
// URL with no password leaves the role's password as it is.
type Setup struct {
	Schemas      Schemas
	WorkerURL    string
	PatternURL   string
	RehearsalURL string
}

// Validate checks the setup without connecting.
func (s Setup) Validate() error {
	_, err := s.names()
	return err
}

// names returns the schemas and the three roles, if all are valid.
func (s Setup) names() (names, error) {
	worker, workerErr := parseLogin("worker", s.WorkerURL)
	pattern, patternErr := parseLogin("pattern", s.PatternURL)
	rehearsal, rehearsalErr := parseLogin("rehearsal", s.RehearsalURL)
	if err := errors.Join(s.Schemas.Validate(), workerErr, patternErr, rehearsalErr); err != nil {
		return names{}, err
	}
	if worker.Name == pattern.Name || worker.Name == rehearsal.Name || pattern.Name == rehearsal.Name {
		return names{}, errors.New("the worker, pattern and rehearsal URLs must name three different roles")
	}
	return names{Schemas: s.Schemas, Worker: worker, Pattern: pattern, Rehearsal: rehearsal}, nil
}

// parseLogin never quotes the URL in an error, because it holds the password.
func parseLogin(purpose, rawURL string) (role, error) {
	parsed, err := url.Parse(rawURL)
	if err != nil || (parsed.Scheme != "postgres" && parsed.Scheme != "postgresql") {
		const form = "postgres://ROLE:PASSWORD@HOST/DATABASE"
		return role{}, fmt.Errorf("the %s URL must look like %s, with special characters percent-encoded", purpose, form)
	}
	// To libpq a plus sign is not a space.
	parsed.RawQuery = strings.ReplaceAll(parsed.RawQuery, "+", "%2B")
	query := parsed.Query()
	password, _ := parsed.User.Password()
	found := role{Name: cmp.Or(query.Get("user"), parsed.User.Username()), password: cmp.Or(query.Get("password"), password)}
	return found, checkName("role in the "+purpose+" URL", found.Name)
}

func checkName(what, name string) error {
	switch {
	case name == "":
		return fmt.Errorf("the %s has no name", what)
	case len(name) > maxNameBytes || strings.ContainsRune(name, 0):
		return fmt.Errorf("the %s, %q, must be at most %d bytes, none of them NUL", what, name, maxNameBytes)
	case strings.HasPrefix(name, "pg_"):
		return fmt.Errorf("the %s, %q, has a name that Postgres reserves", what, name)
	}
	return nil
}
