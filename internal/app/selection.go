package app

import (
	"fmt"
	"slices"
	"strings"
)

const (
	nodeController        = "cloud-node-controller"
	lifecycleController   = "cloud-node-lifecycle-controller"
	serviceController     = "service-lb-controller"
	routeController       = "node-route-controller"
	ipamController        = "node-ipam-controller"
	volumeController      = "volume-topology-controller"
	attachLimitController = "attach-limit-controller"
	nodeGroupController   = "node-group-controller"
)

type controllerName struct {
	name, alias string
	// unsupported marks a controller of cloud-provider-gcp that this build lacks.
	// It may be switched off, so that existing command lines still work.
	unsupported bool
}

func controllerNames() []controllerName {
	return []controllerName{
		{name: nodeController, alias: "cloud-node"},
		{name: lifecycleController, alias: "cloud-node-lifecycle"},
		{name: serviceController, alias: "service"},
		{name: routeController, alias: "route"},
		{name: ipamController, alias: "nodeipam"},
		{name: volumeController, alias: "volumes"},
		{name: attachLimitController, alias: "attachlimits"},
		{name: nodeGroupController, alias: "nodegroups"},
		{name: "gke-service-lb-controller", alias: "gke-service", unsupported: true},
		{name: "gke-tenant-controller-manager", alias: "gke-tenant", unsupported: true},
		{name: "gkenetworkparamset", alias: "gkenetworkparamset", unsupported: true},
	}
}

func availableControllers() string {
	var names []string
	for _, c := range controllerNames() {
		if !c.unsupported {
			names = append(names, fmt.Sprintf("%s (%s)", c.name, c.alias))
		}
	}
	return strings.Join(names, ", ")
}

// selection is --controllers: "*", or full names with or without a leading "-".
// Nil means that the flag was not given.
type selection []string

func (s *selection) Type() string { return "strings" }

func (s *selection) String() string {
	if *s == nil {
		return "*"
	}
	return strings.Join(*s, ",")
}

// Set adds to what earlier uses of the flag said.
func (s *selection) Set(value string) error {
	if *s == nil {
		*s = selection{}
	}
	for _, item := range splitList(value) {
		item, err := canonical(item)
		if err != nil {
			return err
		}
		*s = append(*s, item)
	}
	return nil
}

func canonical(item string) (string, error) {
	if item == "*" {
		return item, nil
	}
	name, off := strings.CutPrefix(item, "-")
	for _, c := range controllerNames() {
		switch {
		case name != c.name && name != c.alias:
		case off:
			return "-" + c.name, nil
		case c.unsupported:
			return "", fmt.Errorf("this build has no %s; it has %s", c.name, availableControllers())
		default:
			return c.name, nil
		}
	}
	return "", fmt.Errorf("unknown controller %q; this build has %s", name, availableControllers())
}

// has reports whether a controller is selected. As in Kubernetes, the first mention of its name decides,
// and "*" applies only if there is none.
func (s *selection) has(name string) bool {
	for _, item := range *s {
		if mentioned, off := strings.CutPrefix(item, "-"); mentioned == name {
			return !off
		}
	}
	return *s == nil || slices.Contains(*s, "*")
}

func (s *selection) enabled() []string {
	var names []string
	for _, c := range controllerNames() {
		if !c.unsupported && s.has(c.name) {
			names = append(names, c.name)
		}
	}
	return names
}

// splitList ignores case, spaces, stray commas and the quotes that reach us
// when a shell command is pasted into a Pod's args.
func splitList(value string) []string {
	var items []string
	for item := range strings.SplitSeq(strings.ToLower(value), ",") {
		if item = strings.Trim(item, " \t\r\n\"'"); item != "" {
			items = append(items, item)
		}
	}
	return items
}
