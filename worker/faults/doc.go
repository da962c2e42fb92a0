// Package faults has only tests. They break real worker processes, Postgres and
// NATS, and then check that no call was lost, doubled or changed.
//
// The long run is behind a flag:
//
//	go test ./worker/faults -run Storm -v -timeout 30m -calls 3000 -faults 72 -seed 1
package faults
