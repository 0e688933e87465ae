package gce

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unique"
)

// linkBase starts every link that GCE returns, whichever endpoint was asked.
const linkBase = "https://www.googleapis.com/compute/v1/"

var (
	namePattern    = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)
	projectPattern = regexp.MustCompile(`^([a-z0-9][-a-z0-9.]{0,62}:)?[a-z0-9][-a-z0-9]{0,62}$`)
	zonePattern    = regexp.MustCompile(`^[a-z][-a-z0-9]{0,55}[0-9]-[a-z][a-z0-9]{0,5}$`)
)

// ValidName reports whether a GCE resource can have this name.
func ValidName(name string) bool { return namePattern.MatchString(name) }

// ValidProject reports whether this can be a project's ID or number.
func ValidProject(project string) bool { return projectPattern.MatchString(project) }

// ValidZone reports whether this has the form of a zone's name.
func ValidZone(zone string) bool { return zonePattern.MatchString(zone) }

// Scope is where resources live: a zone, a region, or the whole project when
// both are empty. A zonal Scope also names its region.
type Scope struct {
	Project, Region, Zone string
}

// Global returns a project's global scope.
func Global(project string) Scope { return Scope{Project: project} }

// Regional returns the scope of a region.
func Regional(project, region string) Scope { return Scope{Project: project, Region: region} }

// Zonal returns the scope of a zone.
func Zonal(project, zone string) Scope {
	return Scope{Project: project, Region: RegionOf(zone), Zone: zone}
}

// RegionOf returns the region that a zone lies in.
func RegionOf(zone string) string {
	return zone[:max(strings.LastIndexByte(zone, '-'), 0)]
}

// Location returns the zone, else the region, else "global".
func (s Scope) Location() string { return cmp.Or(s.Zone, s.Region, "global") }

// Key returns the key of the named resource in this scope.
func (s Scope) Key(name string) Key { return Key{Scope: s, Name: name} }

// Resolve returns the key for a URL, or for a name or short path in this scope. The empty string gives the zero
// Key.
func (s Scope) Resolve(nameOrLink string) Key {
	if key, err := parseLink(nameOrLink); err == nil || nameOrLink == "" {
		return key
	}
	return s.Key(lastSegment(nameOrLink))
}

func (s Scope) path() string {
	switch {
	case s.Zone != "":
		return "projects/" + s.Project + "/zones/" + s.Zone
	case s.Region != "":
		return "projects/" + s.Project + "/regions/" + s.Region
	default:
		return "projects/" + s.Project + "/global"
	}
}

// Key names a resource of a known kind.
type Key struct {
	Scope
	Name string
}

func (k Key) String() string { return k.Project + "/" + k.Location() + "/" + k.Name }

// Compare orders keys by name, then by place.
func (k Key) Compare(other Key) int {
	if byName := strings.Compare(k.Name, other.Name); byName != 0 {
		return byName
	}
	return cmp.Or(strings.Compare(k.Location(), other.Location()), strings.Compare(k.Project, other.Project))
}

// link returns the resource's URL, or "" for the zero Key.
func (k Key) link(collection string) string {
	if k == (Key{}) {
		return ""
	}
	return linkBase + k.path() + "/" + collection + "/" + k.Name
}

// parseLink returns the key in a resource's URL, full or from "projects/" on.
func parseLink(link string) (Key, error) {
	rest, name := cutLast(link)
	rest, collection := cutLast(rest)
	rest, location := cutLast(rest)
	var level string
	if location != "global" {
		rest, level = cutLast(rest)
	}
	rest, project := cutLast(rest)
	if _, root := cutLast(rest); root == "projects" && project != "" && location != "" && collection != "" && name != "" {
		switch {
		case location == "global":
			return Global(project).Key(name), nil
		case level == "regions":
			return Regional(project, location).Key(name), nil
		case level == "zones":
			return Zonal(project, location).Key(name), nil
		}
	}
	return Key{}, fmt.Errorf("%q is not the URL of a Compute resource", link)
}

// linkedKey returns the key in a link that GCE sent, or the zero Key for none.
func linkedKey(link string) Key {
	key, _ := parseLink(link)
	return key.interned()
}

// interned returns the key with interned strings, so that it does not keep the whole URL that it was cut from in
// memory.
func (k Key) interned() Key {
	return Key{Scope{intern(k.Project), intern(k.Region), intern(k.Zone)}, intern(k.Name)}
}

// intern returns one shared copy of a string that thousands of values repeat.
func intern(text string) string { return unique.Make(text).Value() }

func cutLast(path string) (rest, last string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:max(slash, 0)], path[slash+1:]
}

func lastSegment(link string) string {
	_, last := cutLast(link)
	return intern(last)
}
