package emulator

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
)

// Answers chooses how the emulator behaves where nobody knows what GCE does.
// Each switch gives the other answer to one guess. A client must be right under
// every combination.
type Answers struct {
	// HiddenUntilReady keeps a resource out of gets and lists while its insert
	// runs. Otherwise it is listed, and using it gets resourceNotReady.
	HiddenUntilReady bool
	// QuickWritesReplyDone holds the reply to a write that takes up to a second,
	// so that it already says DONE.
	QuickWritesReplyDone bool
	// RefusalsInOperation accepts a write that GCE will refuse, and fails its
	// operation, unless the body is malformed or the target is missing.
	RefusalsInOperation bool
	// ConcurrentWritesConflict refuses a write with resourceNotReady while another
	// to the same resource runs.
	ConcurrentWritesConflict bool
	// RequestIDsForgotten recognises a repeated requestId only while the first
	// operation runs. After that the repeat is a new write.
	RequestIDsForgotten bool
	// HarmlessListWarnings puts a deprecation notice on every complete list.
	HarmlessListWarnings bool

	// PartialBatches applies the good members of a batch that has a bad one, and
	// then fails the operation.
	PartialBatches bool
	// RedundantMembersIgnored accepts adding a member again, or removing a non-member.
	RedundantMembersIgnored bool
	// PoolsTakeMissingVMs lets addInstance add a VM that does not exist.
	PoolsTakeMissingVMs bool
	// DeletedVMsLeavePools drops a VM from its target pools however it is deleted
	// or replaced.
	DeletedVMsLeavePools bool
	// DeletedVMsTakeRoutes deletes the routes whose nextHopInstance is deleted or replaced.
	DeletedVMsTakeRoutes bool
	// PlaceholdersLackURLs lists a regional managed group's member by name alone
	// until its VM exists.
	PlaceholdersLackURLs bool

	// ProtocolFixedUnderRules refuses to change a backend service's protocol while
	// a forwarding rule uses it.
	ProtocolFixedUnderRules bool
	// EmptyGroupsLackNetwork gives an instance group a network only while it has
	// members, so that no write of a backend service may name an empty group.
	EmptyGroupsLackNetwork bool
	// StrictPatches checks a patch as it is sent, and takes nothing out of the
	// resource. So it refuses a firewall rule's service-account lists beside tags,
	// even empty ones, and a health check's probes of other types, even null ones.
	StrictPatches bool
	// BareIPsReadBackAsCIDRs stores a firewall rule's bare IP with its "/32".
	BareIPsReadBackAsCIDRs bool

	// HeldAddressesStay refuses to delete an address that even one rule holds.
	HeldAddressesStay bool
	// SharedAddressesGo deletes an address that several rules hold. They keep the IP.
	SharedAddressesGo bool
	// FreedIPsReused gives out the lowest free internal IP, even one just freed.
	FreedIPsReused bool

	// SetTargetTakesOnlyPools refuses to move a forwarding rule from a target pool to a backend service.
	SetTargetTakesOnlyPools bool
	// DeletedVMsStayEndpoints leaves a VM's endpoints, with its old IP, when the VM is deleted or replaced.
	DeletedVMsStayEndpoints bool
	// IPv6OnlyVMsOnlyInternal refuses an IPv6-only VM as an endpoint behind an external backend service.
	IPv6OnlyVMsOnlyInternal bool
	// IPv4OnlyVMsBlockIPv6 refuses an IPv6 rule while a VM behind its backend service lacks IPv6.
	IPv4OnlyVMsBlockIPv6 bool
	// InternalWeightsRefused refuses weighted balancing on an internal backend service.
	InternalWeightsRefused bool
	// PromotedIPv6LacksSubnet shows no subnetwork on an external IPv6 address that was reserved from a live rule.
	PromotedIPv6LacksSubnet bool

	// RecreatedVMsKeepTimestamps leaves a replaced VM its creation time, so that it is not among the newest.
	RecreatedVMsKeepTimestamps bool
}

// SetAnswers applies from now on. It changes nothing that is stored.
func (e *Emulator) SetAnswers(answers Answers) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.answers = answers
}

// AnswerNames returns the name of each switch.
func AnswerNames() (names []string) {
	for f := range reflect.TypeFor[Answers]().Fields() {
		names = append(names, f.Name)
	}
	return names
}

// RandomAnswers tosses a coin for each switch.
func RandomAnswers(r *rand.Rand) (a Answers) {
	for _, name := range AnswerNames() {
		field(&a, name).SetBool(r.IntN(2) == 1)
	}
	return a
}

// ParseAnswers turns on the named switches.
func ParseAnswers(names ...string) (a Answers, err error) {
	for _, name := range names {
		if !slices.Contains(AnswerNames(), name) {
			return Answers{}, fmt.Errorf("there is no switch %q; choose from %s", name, strings.Join(AnswerNames(), ", "))
		}
		field(&a, name).SetBool(true)
	}
	return a, nil
}

// String names the switches that are on, separated by commas.
func (a Answers) String() string {
	off := func(name string) bool { return !field(&a, name).Bool() }
	return strings.Join(slices.DeleteFunc(AnswerNames(), off), ",")
}
