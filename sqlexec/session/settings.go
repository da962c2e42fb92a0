package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/datacall/datacall/sqlexec/fault"
)

// pinned settings decide how SQL is read and values are written. The server
// reports a change to any of them, which fails the run.
var pinned = map[string]string{
	"DateStyle":                   "ISO, MDY",
	"IntervalStyle":               "postgres",
	"TimeZone":                    "UTC",
	"client_encoding":             "UTF8",
	"standard_conforming_strings": "on",
}

func unpinned(name, value string) bool {
	want, isPinned := pinned[name]
	return isPinned && value != want
}

// defaults are the settings that a pattern starts with and may change.
var defaults = map[string]string{
	"application_name":              "datacall sandbox",
	"bytea_output":                  "hex",
	"extra_float_digits":            "1",
	"client_min_messages":           "error",
	"default_transaction_read_only": "off",
	// Compiling costs more than it saves on inlined rules, and would be paid again in every probe.
	"jit": "off",
	// A run has limits.time, and no timeout of the database's or the role's.
	"statement_timeout":                   "0",
	"lock_timeout":                        "0",
	"idle_in_transaction_session_timeout": "0",
}

// settingsFor adds to the defaults the limit on memory, and the settings that only some servers take.
func settingsFor(ctx context.Context, conn *pgx.Conn, limits Limits) (map[string]string, error) {
	settings := maps.Clone(defaults)
	maps.Copy(settings, memorySettings(limits.WorkMem))
	var hasTransactionTimeout bool
	err := conn.QueryRow(ctx, "SELECT current_setting('transaction_timeout', true) IS NOT NULL").Scan(&hasTransactionTimeout)
	if err != nil {
		return nil, err
	}
	if hasTransactionTimeout {
		settings["transaction_timeout"] = "0"
	}

	// This makes a backend stop when its worker is killed. Servers on Windows refuse it.
	_, err = conn.Exec(ctx, "SET client_connection_check_interval = '1s'")
	if raised, ok := errors.AsType[*pgconn.PgError](err); ok && raised.Code == fault.InvalidParameterValue {
		return settings, nil
	}
	settings["client_connection_check_interval"] = "1s"
	return settings, err
}

const connectTimeout = 10 * time.Second

// ParseURL gives a connection our settings at start-up, where they outrank the
// role's and the database's, and are what RESET goes back to.
func ParseURL(purpose, url string, settings ...map[string]string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser's message quotes the URL, password and all if it is malformed.
		return nil, fmt.Errorf("the %s role's URL is not a valid libpq URL, or names a file that cannot be read", purpose)
	}
	for _, group := range append(settings, pinned) {
		for name, value := range group {
			// PGTZ arrives as "timezone", and the last spelling sent would win.
			maps.DeleteFunc(config.RuntimeParams, func(given, _ string) bool { return strings.EqualFold(given, name) })
			config.RuntimeParams[name] = value
		}
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	return config, nil
}

// RequirePrimary passes over a standby, whose data lags behind the ledger's, unless the URL makes its own choice.
func RequirePrimary(config *pgx.ConnConfig) {
	if config.ValidateConnect == nil {
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
	}
}
