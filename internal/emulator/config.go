package emulator

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Config describes the emulated world. The zero value is usable.
type Config struct {
	// Project holds the VMs, and is what the metadata server reports.
	// The default is "proj".
	Project string
	// NetworkProject holds the network: a shared VPC's host. The default is Project.
	NetworkProject string
	// OtherProjects also exist, empty.
	OtherProjects []string
	// Region defaults to that of the first zone, or to us-central1.
	Region string
	// Zones are full names, in any region. The default is Region's a, b, c and
	// f. The metadata server reports the first.
	Zones []string
	// AIZone adds Region's zone ai1a, which is listed like any other.
	AIZone bool
	// UnusableZones are listed as UP, but every call in them gets "Unknown zone".
	UnusableZones []string
	// Network and Subnetwork default to "net" and "sub".
	Network, Subnetwork string
	// LegacyNetwork makes Network one with a single range and no subnetworks.
	LegacyNetwork bool
	// AutoNetwork makes Network an auto-mode one, like a project's "default". Its
	// subnetworks lie in 10.128.0.0/9, and Subnetwork defaults to its name.
	AutoNetwork bool
	// IPv6 makes Subnetwork a dual-stack one with this access type, EXTERNAL or INTERNAL.
	IPv6 string
	// Tokens are bearer tokens to accept besides Token and those issued.
	Tokens []string

	Latency Latency
	Quotas  Quotas
	Policy  Policy
	Answers Answers
	Grants  Grants
}

// Validate reports settings that New would accept, but that cannot be meant.
func (c Config) Validate() error {
	c = c.withDefaults()
	for _, zone := range slices.Concat(c.Zones, c.UnusableZones) {
		if !validName.MatchString(zone) || regionOf(zone) == "" {
			return fmt.Errorf("zone %q is not a full, lower-case zone name such as us-central1-a", zone)
		}
	}
	l, q := c.Latency, c.Quotas
	switch {
	case len(c.zonesOf(c.Region)) == 0:
		return fmt.Errorf("none of the zones is in region %q", c.Region)
	case slices.ContainsFunc(c.UnusableZones, func(zone string) bool { return slices.Contains(c.Zones, zone) }):
		return errors.New("a zone cannot be both usable and unusable")
	case c.LegacyNetwork && c.AutoNetwork:
		return errors.New("a network cannot be both legacy and auto-mode")
	case !slices.Contains([]string{"", external, internal}, c.IPv6) || (c.LegacyNetwork && c.IPv6 != ""):
		return errors.New("IPv6 is EXTERNAL or INTERNAL, and a legacy network has neither")
	case min(l.Base, l.PerItem, l.Operation, l.CreateVM, l.BootVM, l.DeleteVM) < 0:
		return errors.New("a latency cannot be negative")
	case min(q.RegionReads, q.RegionWrites, q.GlobalReads, q.GlobalWrites, q.FilterOverhead, q.StaticAddresses) < 0:
		return errors.New("a quota cannot be negative")
	}
	return nil
}

func (c Config) withDefaults() Config {
	c = *clone(&c)
	c.Project = cmp.Or(c.Project, "proj")
	c.NetworkProject = cmp.Or(c.NetworkProject, c.Project)
	c.Network = cmp.Or(c.Network, "net")
	if c.AutoNetwork {
		c.Subnetwork = cmp.Or(c.Subnetwork, c.Network)
	}
	c.Subnetwork = cmp.Or(c.Subnetwork, "sub")
	if len(c.Zones) == 0 {
		region := cmp.Or(c.Region, "us-central1")
		c.Zones = []string{region + "-a", region + "-b", region + "-c", region + "-f"}
	}
	c.Region = cmp.Or(c.Region, regionOf(c.Zones[0]))
	if zone := c.Region + "-ai1a"; c.AIZone && !slices.Contains(c.Zones, zone) {
		c.Zones = append(c.Zones, zone)
	}
	return c
}

func (c Config) projects() []string {
	return slices.Compact(append([]string{c.Project, c.NetworkProject}, c.OtherProjects...))
}

// ProjectNumber returns the number of one of the projects. The API takes it in
// place of the project's id. Call it on what [Emulator.Config] returns.
func (c Config) ProjectNumber(project string) uint64 {
	return 123456789012 + uint64(slices.Index(c.projects(), project))
}

// findProject resolves a project's id or number to its id.
func (c Config) findProject(idOrNumber string) (string, bool) {
	for _, project := range c.projects() {
		if idOrNumber == project || idOrNumber == strconv.FormatUint(c.ProjectNumber(project), 10) {
			return project, true
		}
	}
	return "", false
}

func (c Config) zonesOf(region string) []string {
	return slices.DeleteFunc(slices.Clone(c.Zones), func(zone string) bool { return regionOf(zone) != region })
}

// regions begins with Region.
func (c Config) regions() []string {
	regions := []string{c.Region}
	for _, zone := range c.Zones {
		if !slices.Contains(regions, regionOf(zone)) {
			regions = append(regions, regionOf(zone))
		}
	}
	return regions
}

// places returns every zone and region of a project, and its global place.
func (c Config) places(project string) []place {
	places := []place{newPlace(project, global, "")}
	for _, region := range c.regions() {
		places = append(places, place{project, regional, region})
	}
	for _, zone := range c.Zones {
		places = append(places, place{project, zonal, zone})
	}
	return places
}

func (c Config) network() key {
	return place{c.NetworkProject, global, globalLocation}.key("networks", c.Network)
}

// checkPlace refuses a project, zone or region that does not exist.
func (c Config) checkPlace(p place) error {
	switch {
	case !slices.Contains(c.projects(), p.project):
		return notFound("projects/" + p.project)
	case p.scope == zonal && !slices.Contains(c.Zones, p.location):
		return invalid("zone", p.location, "Unknown zone.")
	case p.scope == regional && len(c.zonesOf(p.location)) == 0:
		return invalid("region", p.location, "Unknown region.")
	}
	return nil
}

func regionOf(zone string) string { return zone[:max(strings.LastIndex(zone, "-"), 0)] }
