package emulator

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

const maxPermissionsPerTest = 100

// Grants holds the caller's IAM permissions, such as "compute.instances.list",
// by project. While it is empty everything is allowed. Otherwise a call needs its
// permissions in each project that it touches, whichever token it carries.
type Grants map[string][]string

// SetGrants replaces the caller's permissions. With none, IAM is off.
func (e *Emulator) SetGrants(grants Grants) {
	granted := map[string]map[string]bool{}
	for project, permissions := range grants {
		granted[project] = setOf(permissions)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.granted = granted
}

// GrantRole gives the caller exactly the permissions of a role file, in the
// project of the VMs and in that of the network.
func (e *Emulator) GrantRole(roleFile []byte) error {
	grants, err := e.cfg.GrantsOfRole(roleFile)
	if err == nil {
		e.SetGrants(grants)
	}
	return err
}

// GrantsOfRole returns what [Emulator.GrantRole] grants.
func (c Config) GrantsOfRole(roleFile []byte) (Grants, error) {
	permissions, err := ParseRole(roleFile)
	if err != nil {
		return nil, err
	}
	c = c.withDefaults()
	return Grants{c.Project: permissions, c.NetworkProject: slices.Clone(permissions)}, nil
}

// ParseRole returns the permissions in a file for "gcloud iam roles create".
func ParseRole(roleFile []byte) ([]string, error) {
	var role struct {
		IncludedPermissions []string `json:"includedPermissions"`
	}
	if err := yaml.Unmarshal(roleFile, &role); err != nil {
		return nil, fmt.Errorf("reading the role: %w", err)
	}
	if len(role.IncludedPermissions) == 0 {
		return nil, errors.New("the role has no includedPermissions")
	}
	return role.IncludedPermissions, nil
}

// testPermissions is Resource Manager's projects.testIamPermissions. It counts as no Compute call, but a Fault can fail it.
func (e *Emulator) testPermissions(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Permissions []string `json:"permissions,omitempty"`
	}
	idOrNumber, isTest := strings.CutSuffix(r.PathValue("call"), ":testIamPermissions")
	project, known := e.cfg.findProject(idOrNumber)
	c := &call{route: route{id: "projects.testIamPermissions"}, key: newPlace(project, global, "").key("", "")}
	e.mu.Lock()
	c.fault = e.takeFault(c).Fault
	granted, restricted := e.granted[project], len(e.granted) > 0
	e.mu.Unlock()

	err := cmp.Or(e.authenticate(r), e.faultError(c))
	switch {
	case err != nil:
	case !isTest || json.NewDecoder(r.Body).Decode(&body) != nil || len(body.Permissions) > maxPermissionsPerTest:
		err = badRequest("badRequest", "", "Request contains an invalid argument.")
	case !known:
		err = refuse(http.StatusForbidden, "forbidden", "", "The caller does not have permission")
	}
	if err != nil {
		refusal := asAPIError(err)
		writeJSON(w, r, refusal.status, refusal.body())
		return
	}
	body.Permissions = slices.DeleteFunc(body.Permissions, func(name string) bool { return restricted && !granted[name] })
	writeJSON(w, r, http.StatusOK, encode(body))
}

// authorize refuses a call for the first permission that it lacks.
func (e *Emulator) authorize(c *call) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.granted) == 0 {
		return nil
	}
	for _, n := range e.needsOf(c) {
		if permission := "compute." + n.permission; !e.granted[n.on.project][permission] {
			return refuse(http.StatusForbidden, "forbidden", "PERMISSIONS_ERROR",
				fmt.Sprintf("Required '%s' permission for '%s'", permission, n.resource()))
		}
	}
	return nil
}
