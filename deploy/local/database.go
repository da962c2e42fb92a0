package local

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/hds"
)

//go:embed create_database.sql
var createDatabaseSQL string

// Database is an initialised HDS with the default schemas, as each role connects to it.
type Database struct {
	SuperuserURL string
	// AdminURL is the database's owner, who may create roles and is no superuser.
	AdminURL     string
	WorkerURL    string
	PatternURL   string
	RehearsalURL string
}

// Setup is what hds.Init, hds.Expose and hds.Exposure need for this database.
func (d *Database) Setup() hds.Setup {
	return hds.Setup{Schemas: hds.DefaultSchemas, WorkerURL: d.WorkerURL, PatternURL: d.PatternURL, RehearsalURL: d.RehearsalURL}
}

// CreateHDS creates the named database, or upgrades it if it exists, and
// hardens it as only a superuser can. Its roles are NAME_admin, NAME_worker,
// NAME_pattern and NAME_rehearsal.
func (p *Postgres) CreateHDS(ctx context.Context, name string) (*Database, error) {
	database, err := p.CreateDatabase(ctx, name)
	if err != nil {
		return nil, err
	}
	report, err := hds.Init(ctx, database.AdminURL, database.Setup())
	if err != nil {
		return nil, err
	}
	conn, err := pgx.Connect(ctx, database.SuperuserURL)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close(ctx) }()
	if _, err := conn.Exec(ctx, report.SuperuserSQL()); err != nil {
		return nil, fmt.Errorf("harden database %s: %w", name, err)
	}
	return database, nil
}

// CreateDatabase creates only the named database and its administrator, unless
// they exist. The other roles' URLs work once hds.Init has run.
func (p *Postgres) CreateDatabase(ctx context.Context, name string) (*Database, error) {
	database := &Database{SuperuserURL: p.url(superuser, p.password, name)}
	for suffix, roleURL := range map[string]*string{
		"_admin": &database.AdminURL, "_worker": &database.WorkerURL,
		"_pattern": &database.PatternURL, "_rehearsal": &database.RehearsalURL,
	} {
		password, err := p.dir.password(name + suffix)
		if err != nil {
			return nil, err
		}
		*roleURL = p.url(name+suffix, password, name)
	}
	if err := database.Setup().Validate(); err != nil {
		return nil, fmt.Errorf("database %s: %w", name, err)
	}
	if err := p.createOwnedDatabase(ctx, name, name+"_admin"); err != nil {
		return nil, fmt.Errorf("create database %s: %w", name, err)
	}
	return database, nil
}

func (p *Postgres) createOwnedDatabase(ctx context.Context, name, owner string) error {
	password, err := p.dir.password(owner)
	if err != nil {
		return err
	}
	verifier, err := hds.PasswordVerifier(password)
	if err != nil {
		return err
	}
	conn, err := pgx.Connect(ctx, p.SuperuserURL())
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	var statements []string
	if err := conn.QueryRow(ctx, createDatabaseSQL, name, owner, verifier).Scan(&statements); err != nil {
		return err
	}
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
