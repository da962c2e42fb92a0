// Package model holds what the worker's operations take and return: calls, runs, feeds and the rest.
//
// The domains fill these types, the API and the console show them, and package client reads them.
// They are plain data, so that a Go client imports neither a database driver nor the sandbox.
package model
