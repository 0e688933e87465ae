package nodegroups

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	// A name is the base name, of at most 58 characters, a dash and a random suffix, as GCE's own names are.
	alphabet     = "0123456789abcdefghijklmnopqrstuvwxyz"
	suffixLength = 4
	// maxTries bounds the search for each name.
	maxTries = 100_000
)

// sequential matches a base name such as "vm-###" or "vm-###[100]".
var sequential = regexp.MustCompile(`^([^#]*)(#+)(?:\[([0-9]+)\])?$`)

// namer makes up names for a group's new VMs.
type namer struct {
	// taken reports a name that is in use outside the group.
	taken    func(name string) bool
	randIntN func(n int) int
}

// pick returns count names that differ from each other, from the members' and from all that are taken.
func (n namer) pick(group *gce.ManagedGroup, count int) ([]string, error) {
	used := make(sets.Set[string], len(group.Members)+count)
	for _, member := range group.Members {
		used.Insert(member.Name)
	}
	next := n.candidates(group)
	names := make([]string, 0, count)
	for misses := 0; len(names) < count; misses++ {
		name := next()
		if !gce.ValidName(name) || misses > maxTries {
			return nil, fmt.Errorf("baseInstanceName %q leaves no free, valid name", group.BaseInstanceName)
		}
		if !used.Has(name) && !n.taken(name) {
			used.Insert(name)
			names, misses = append(names, name), 0
		}
	}
	return names, nil
}

func (n namer) candidates(group *gce.ManagedGroup) func() string {
	if parts := sequential.FindStringSubmatch(group.BaseInstanceName); parts != nil {
		first, err := strconv.Atoi(parts[3])
		if err != nil {
			first = 1
		}
		return numbered(parts[1], len(parts[2]), first, group.Members)
	}
	return func() string {
		var suffix [suffixLength]byte
		for i := range suffix {
			suffix[i] = alphabet[n.randIntN(len(alphabet))]
		}
		return group.BaseInstanceName + "-" + string(suffix[:])
	}
}

// numbered counts on from the highest member. It fills no gaps, since a deleted VM's disk may still hold the name.
func numbered(prefix string, digits, next int, members []gce.ManagedInstance) func() string {
	for _, member := range members {
		if suffix, ok := strings.CutPrefix(member.Name, prefix); ok {
			if number, err := strconv.Atoi(suffix); err == nil {
				next = max(next, number+1)
			}
		}
	}
	return func() string {
		next++
		return fmt.Sprintf("%s%0*d", prefix, digits, next-1)
	}
}
