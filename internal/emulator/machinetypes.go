package emulator

import (
	"hash/crc32"
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

const defaultMachineType = "e2-standard-4"

// diskLimits gives, by rising vCPUs, the most disks (the boot disk among them)
// that a machine of up to that size takes.
type diskLimits []struct{ cpus, disks int64 }

var (
	sharedCoreCPUs = map[string]int64{"f1-micro": 1, "g1-small": 1, "e2-micro": 2, "e2-small": 2, "e2-medium": 2}
	sharedCoreName = regexp.MustCompile(`^e2-custom-(micro|small|medium)-\d+$`)
	predefinedName = regexp.MustCompile(`^(\w+)-(?:standard|highmem|highcpu|megamem|ultramem)-([1-9]\d*)(-lssd|-metal)?$`)
	customName     = regexp.MustCompile(`^(?:(e2|n2|n2d|n4|n4d|n4a)-)?custom-([1-9]\d*)-[1-9]\d*(?:-ext)?$`)

	// A custom type with no family in its name is an N1.
	familyLimits = map[string]diskLimits{
		"": {{96, 128}}, "n1": {{96, 128}}, "e2": {{32, 128}}, "n2": {{128, 128}}, "n2d": {{224, 128}},
		"t2d": {{60, 128}}, "t2a": {{48, 128}}, "c2": {{60, 128}}, "c2d": {{112, 128}},
		"c3": {{192, 128}}, "c3d": {{360, 128}}, "m1": {{160, 128}}, "m3": {{128, 128}},
		"n4":      {{8, 16}, {80, 32}},
		"n4a":     {{8, 16}, {64, 32}},
		"n4d":     {{2, 4}, {4, 8}, {8, 16}, {16, 32}, {96, 64}},
		"c4":      {{2, 8}, {4, 16}, {24, 32}, {48, 64}, {288, 128}},
		"c4-lssd": {{4, 16}, {48, 32}, {144, 64}, {288, 128}},
		"c4a":     {{8, 16}, {48, 32}, {72, 64}, {96, 128}},
		"c4d":     {{2, 4}, {4, 8}, {8, 16}, {96, 32}, {192, 64}, {384, 128}},
	}
)

func (e *Emulator) serveMachineTypes() {
	r := route{id: "machineTypes.get", verb: http.MethodGet, scope: zonal, collection: "machineTypes", suffix: "/{name}"}
	e.serve(r.reads(reflect.TypeFor[compute.MachineType]()), e.getMachineType)
}

// SetMaxDisks sets a machine type's maximumPersistentDisks in every zone, and
// makes the type exist. With 0 the reply lacks the field; below 0 it is a 404.
func (e *Emulator) SetMaxDisks(machineType string, disks int) {
	defer e.Instances.lock()()
	e.maxDisks[machineType] = int64(disks)
}

func (e *Emulator) getMachineType(c *call) ([]byte, error) {
	machine, known := describeMachine(c.key.name)
	defer e.Instances.lock()()
	if disks, set := e.maxDisks[c.key.name]; set {
		machine.MaximumPersistentDisks, known = disks, disks >= 0
	}
	if !known {
		return nil, notFound(c.key.path())
	}
	machine.Kind, machine.Name, machine.SelfLink = "compute#machineType", c.key.name, c.key.link()
	machine.Id, machine.Zone = uint64(crc32.ChecksumIEEE([]byte(c.key.name))), c.key.location
	return render(&machine, c.mask), nil
}

func describeMachine(name string) (machine compute.MachineType, known bool) {
	if cpus, shared := sharedCoreCPUs[name]; shared {
		machine = compute.MachineType{GuestCpus: cpus, IsSharedCpu: true, MaximumPersistentDisks: 16}
		if name == "e2-medium" {
			machine.MaximumPersistentDisks = 128
		}
		return machine, true
	}
	if parts := sharedCoreName.FindStringSubmatch(name); parts != nil {
		return describeMachine("e2-" + parts[1])
	}
	limits, cpus := parseMachineName(name)
	for _, limit := range limits {
		if cpus <= limit.cpus {
			return compute.MachineType{GuestCpus: cpus, MaximumPersistentDisks: limit.disks}, true
		}
	}
	return machine, false
}

func parseMachineName(name string) (limits diskLimits, cpus int64) {
	parts := predefinedName.FindStringSubmatch(name)
	if parts == nil {
		parts = customName.FindStringSubmatch(name)
	}
	if parts == nil {
		return nil, 0
	}
	cpus, _ = strconv.ParseInt(parts[2], 10, 64)
	if limits, ok := familyLimits[parts[1]+"-lssd"]; ok && strings.HasSuffix(name, "-lssd") {
		return limits, cpus
	}
	return familyLimits[parts[1]], cpus
}
