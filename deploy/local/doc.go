// Package local runs the servers that datacall needs on this machine, for the
// demo, for development and for tests: a real Postgres as a child process and
// NATS JetStream in process. Both listen on loopback only, behind random
// passwords that are kept in their directories.
package local
