// Package model decides what a load balancer needs next. It takes and returns values, and does no I/O.
//
// Plan looks at one Service, and PlanShared at the parts that several Services share. Each
// call is one pass: it works out the parts that should exist, compares them with those that do,
// and returns the steps that can run now. The caller runs them and calls again with the outcomes,
// until no step is left. A pass that lacks some knowledge asks for it in Reads.
//
// A flavour is one way of building a load balancer, and is one file: targetpools.go, instancegroups.go or
// backendservices.go. A frontend is the IP, rules and address of one IP family. Policies filter the steps, and a
// pause or reported drift holds them back. The order of steps comes from the references between resources.
//
// # One change, pass by pass
//
// Suppose that the port of an adopted external Service changes from 80 to 443. GCE cannot change a rule's ports, so
// the rule must be deleted and inserted again. Each pass starts from what exists, so a new leader can take over at
// any point.
//
//  1. The IP is ephemeral, so it is reserved. The firewall is opened for both ports.
//  2. A trial rule like the new one is inserted on an ephemeral IP. If GCE refuses it, the change stops here.
//  3. The old rule is recorded on the Service, so that any leader can put it back.
//  4. Other Services' new rules are held back, since they could take the quota. The address is read again.
//  5. The old rule is deleted, and traffic stops.
//  6. The new rule is inserted, and traffic resumes. If GCE refuses it, the next pass inserts the old one.
//  7. The record and the trial rule are removed, and port 80 is closed.
//
// A refusal in the sixth pass is recorded too, so that a restart does not cause another outage. The change is tried
// again only if the Service asks for another rule, or if a trial passes after GCE had refused the old rule or a
// further trial too. If GCE kept failing without a refusal, it is tried once more later.
//
// GCE lets two rules share an internal IP only if the IP was reserved for that before its first use. So when an
// adopted internal load balancer gains a second protocol, its rule is replaced by a single L3_DEFAULT rule.
package model
