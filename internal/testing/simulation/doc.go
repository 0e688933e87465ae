// Package simulation holds only tests. They run every controller, the cache and
// the client on virtual time through random histories of changes and faults, and
// check the invariants of docs/architecture.md from outside.
//
//	go test ./internal/testing/simulation -histories=10000 -seed=1
//
// A replay is close but not exact; docs/simulation.md says why.
package simulation
