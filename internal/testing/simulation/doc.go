// Package simulation holds only tests. They run every controller, the cache and the client on virtual time through
// random histories of changes and faults, and check the invariants of docs/contributing.md from outside.
//
//	go test ./internal/testing/simulation -histories=10000 -seed=1
//
// Each seed draws a small cluster: its pod network, its gce.conf, the kinds of its load balancers, the emulator's
// timing, and an answer to each of the emulator's guesses. The controllers are built by the process's own wiring,
// and have only the permissions of deploy/iam-role.yaml.
//
// A history then changes VMs, Nodes, Services, volumes and node groups, among outside edits, rival writers,
// refusals, faults and failovers. Each call is checked as it is made, and the state after each step. When the
// faults stop, the cluster must converge, leave nothing over and fall silent. Half of the histories go on to a
// trial, which starts from a converged cluster, so that it is certain what must happen.
//
// A failure prints its history, and a command that replays it. A seed does not fix the order of goroutines or the
// product's jitter, so a replay may have to be repeated, and a clean run does not show that the next will be clean.
//
// These are not covered:
//
//   - Leader election and a real API server. e2e/chaos has those.
//   - The attach guard, IPv6-only Nodes and Services, draining, adoption, and most optional settings.
//   - Invariant 8 for load balancers outside the trials, and invariant 9 for objects other than Services.
//   - Size. No list needs a second page, and no budget runs out.
//   - The faults that docs/limits.md says the product does not survive.
package simulation
