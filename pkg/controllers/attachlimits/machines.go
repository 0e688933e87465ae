package attachlimits

import (
	"math"
	"slices"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	// usualMaximum is what most machine types allow, and what GCE may report of a new one that allows less.
	usualMaximum = 128
	// cautiousMaximum is for a type that we know nothing of. Like every figure here, it includes the boot disk.
	cautiousMaximum = 16
)

// tier is the most disks for a family's types of up to so many vCPUs.
type tier struct{ cpus, disks int }

// hyperdiskTiers has Google's documented limits for the families that take only
// Hyperdisks. It is not known whether the API's figure reflects them. Where the
// documents disagree with themselves, these are the lower.
func hyperdiskTiers(family, name string) []tier {
	const more = math.MaxInt
	switch {
	case family == "n4" || family == "n4a":
		return []tier{{8, 16}, {more, 32}}
	case family == "n4d":
		return []tier{{2, 4}, {4, 8}, {8, 16}, {more, 32}}
	case family == "c4" && strings.HasSuffix(name, "-lssd"):
		return []tier{{4, 16}, {48, 32}, {144, 64}, {more, 128}}
	case family == "c4":
		return []tier{{2, 8}, {4, 16}, {24, 32}, {48, 64}, {more, 128}}
	case family == "c4a":
		return []tier{{2, 8}, {8, 16}, {48, 32}, {72, 64}, {more, 128}}
	case family == "c4d":
		return []tier{{2, 4}, {4, 8}, {8, 16}, {96, 32}, {192, 64}, {more, 128}}
	case family == "c3" && strings.HasSuffix(name, "-metal"):
		return []tier{{more, 16}}
	case family == "x4":
		return []tier{{more, 40}}
	default:
		return nil
	}
}

func takesPersistentDisks(family string) bool {
	return slices.Contains(strings.Fields("a2 a3 c2 c2d c3 c3d custom e2 g2 m1 m2 m3 n1 n2 n2d t2a t2d z3"), family)
}

// maxDisks returns the most disks for a type, which is nil if GCE did not describe it.
func maxDisks(machine *gce.MachineType) (disks int, sure bool) {
	if machine == nil || machine.MaxDisks == 0 {
		return cautiousMaximum, false
	}
	family, _, _ := strings.Cut(machine.Name, "-")
	for _, tier := range hyperdiskTiers(family, machine.Name) {
		if machine.CPUs <= tier.cpus {
			return min(tier.disks, machine.MaxDisks), true
		}
	}
	if machine.MaxDisks >= usualMaximum && !takesPersistentDisks(family) {
		return cautiousMaximum, false
	}
	return machine.MaxDisks, true
}

// sharedCore reports whether the driver ignores its label on this type.
func sharedCore(name string) bool {
	return slices.Contains([]string{"f1-micro", "g1-small", "e2-micro", "e2-small", "e2-medium"}, name)
}
