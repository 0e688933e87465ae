package emulator

import (
	"strconv"
	"testing"
)

func TestAIZonesAndUnusableZonesAreListed(t *testing.T) {
	const ai, unusable = region + "-ai1a", region + "-x"
	cfg := Config{Zones: []string{zoneA}, AIZone: true, UnusableZones: []string{unusable}}
	inBubble(t, cfg, func(t *testing.T, w world) {
		outcomes := map[string]string{}
		for _, zone := range must(w.sdk.Zones.List(proj).Do()).Items {
			outcomes[zone.Name] = zone.Status + " " + outcome(w.sdk.Instances.List(proj, zone.Name).Do())
		}
		equal(t, "zones", outcomes, map[string]string{zoneA: "UP ok", ai: "UP ok", unusable: "UP " + refused})
		equal(t, "the region's zones", len(must(w.sdk.Regions.Get(proj, region).Do()).Zones), 3)
	})
}

func TestAnotherProjectAnswersToItsNumber(t *testing.T) {
	inBubble(t, Config{OtherProjects: []string{"other"}}, func(t *testing.T, w world) {
		check(t, w.Instances.In("other").Put(VM{Name: "vm", Zone: zoneA}.Instance()))
		number := strconv.FormatUint(w.Config().ProjectNumber("other"), 10)
		equal(t, "by number", outcome(w.sdk.Instances.Get(number, zoneA, "vm").Do()), "ok")
		equal(t, "in our project", outcome(w.sdk.Instances.Get(proj, zoneA, "vm").Do()), missing)
	})
}
