package emulator

import (
	"fmt"
	"testing"

	compute "google.golang.org/api/compute/v1"
)

func (w world) maxDisksOf(machineType string) string {
	machine, err := w.sdk.MachineTypes.Get(proj, zoneA, machineType).Do()
	if err != nil {
		return outcome(machine, err)
	}
	return fmt.Sprint(machine.MaximumPersistentDisks)
}

func TestMaximumDisksFollowFamilyAndSize(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, w world) {
		for name, want := range map[string]string{
			"e2-medium": "128", "e2-custom-medium-4096": "128",
			"e2-micro": "16", "f1-micro": "16", "e2-custom-small-2048": "16", "e2-standard-4": "128", "n2-highmem-8": "128",
			"n4-standard-8": "16", "n4-standard-16": "32", "n4d-standard-2": "4", "n4d-highcpu-32": "64",
			"c4-standard-2": "8", "c4-standard-48": "64", "c4-standard-48-lssd": "32", "c4-standard-96": "128",
			"custom-4-8192": "128", "n2-custom-8-65536-ext": "128", "n4-custom-4-8192": "16",
			"z9-standard-4": missing, "n4-standard-800": missing, "n2-standard-0": missing, "c4-custom-4-8192": missing, "n2": missing,
		} {
			equal(t, name, w.maxDisksOf(name), want)
		}
	})
}

func TestMaximumDisksCanBeSet(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, w world) {
		check(t, NewRemote(URL, w.Client()).SetMaxDisks(t.Context(), "z9-standard-4", 40))
		w.SetMaxDisks("e2-micro", 0)
		w.SetMaxDisks("e2-small", -1)
		equal(t, "maximums", []string{w.maxDisksOf("z9-standard-4"), w.maxDisksOf("e2-micro"), w.maxDisksOf("e2-small")}, []string{"40", "0", missing})
	})
}

func TestAttachedDisksShowInListsAndUsers(t *testing.T) {
	inBubble(t, Config{}, func(t *testing.T, w world) {
		ctx, r := t.Context(), NewRemote(URL, w.Client())
		check(t, r.AddVMs(ctx, VM{Name: "a", Zone: zoneA, MachineType: "n4-standard-2"}))
		check(t, w.Disks.Put(&compute.Disk{Name: "d", Zone: zoneA}))
		check(t, r.AttachDisks(ctx, zoneA, "a", "d", inRegion+"disks/r"))
		equal(t, "users", w.Disks.Get(zoneA, "d").Users, []string{w.Instances.Get(zoneA, "a").SelfLink})
		check(t, r.DetachDisks(ctx, zoneA, "a", "d"))
		equal(t, "users after a detach", w.Disks.Get(zoneA, "d").Users, nil)
		check(t, r.AttachDisks(ctx, zoneA, "a", "e"))
		for what, err := range map[string]error{
			"attached twice": w.AttachDisks(zoneA, "a", "f", "e"), "not attached": w.DetachDisks(zoneA, "a", "e", "d"),
			"a bad name": w.AttachDisks(zoneA, "a", "f", "Bad"), "a missing VM": w.AttachDisks(zoneA, "gone", "f"),
		} {
			equal(t, what+" is refused", err != nil, true)
		}

		vm := must(w.sdk.Instances.List(proj, zoneA).Do()).Items[0]
		var disks []string
		for _, disk := range vm.Disks {
			disks = append(disks, fmt.Sprintln(disk.Index, disk.Boot, pathOf(disk.Source)))
		}
		equal(t, "machine type", lastSegment(vm.MachineType), "n4-standard-2")
		equal(t, "disks", disks, []string{
			"0 true projects/proj/zones/us-central1-a/disks/a\n",
			"2 false projects/proj/regions/us-central1/disks/r\n",
			"1 false projects/proj/zones/us-central1-a/disks/e\n",
		})
	})
}
