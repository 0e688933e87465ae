// Package emulator is a strict, stateful Compute Engine v1 REST and metadata
// server for the unmodified SDK to talk to.
//
// The exported methods edit and inspect it from outside, as another user of
// the project would, and count as no call. [Remote] does the same over HTTP.
// To use it in a testing/synctest bubble, call [New] and Close inside it.
//
//	e := emulator.New(emulator.Config{})
//	defer e.Close()
//	sdk, err := compute.NewService(ctx, option.WithHTTPClient(e.Client()), option.WithEndpoint(emulator.Endpoint))
//	err = e.AddVMs(emulator.VM{Name: "node-1", Zone: "us-central1-a"})
//	e.Inject(emulator.Fault{Method: "instances.list", Count: 2, Status: 503})
//	lists := e.Counts().Of("instances.list", "")
//
// # How far to trust it
//
// Where a source says that GCE refuses something, the emulator refuses it. Where nobody knows, it mostly takes the
// choice that is harder on a client, and [Answers] can switch to the other one. e2e/conformance lists those
// guesses. A test checks the paths, parameters and reply fields against the SDK's discovery document. Error
// messages are approximate, so a client should branch on reasons. Latencies, quotas and the permissions that a call
// needs are assumptions.
//
// It does not model IAM conditions, bindings on single resources, the limit on concurrent operations, traffic, a
// project's default network tier, boot disks, preserved state or batch requests. No probe is sent: a member is
// healthy if its VM runs and a firewall rule admits the probes. All networks share one space of IPs. It refuses a
// few things that GCE has, such as next hops other than a VM or an IP, and backend services for proxies. A method
// that it lacks gets a 501. Whoever can reach its port controls it, through /emulator/.
//
// # Adding a kind
//
// Describe the kind with a kind value, pass that to newCollection, and call serveLifecycle, servePatch and so on
// for the methods that GCE has. disks.go is a small example. Then add a field to [Emulator] and [Remote], samples
// to samples_test.go, and the permissions on what its writes refer to in permissions.go.
package emulator
