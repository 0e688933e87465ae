package gce

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/api/cloudresourcemanager/v1"
)

// maxPermissionsPerTest is what IAM takes in one call.
const maxPermissionsPerTest = 100

// MissingPermissions returns those of the permissions that the caller lacks on a project. Compute can test only
// resources that exist, so this asks Resource Manager, whose API must be enabled. It needs no permission.
func (c *Client) MissingPermissions(ctx context.Context, project string, permissions []string) ([]string, error) {
	missing := slices.Clone(permissions)
	for chunk := range slices.Chunk(permissions, maxPermissionsPerTest) {
		call := c.projects.TestIamPermissions(project, &cloudresourcemanager.TestIamPermissionsRequest{Permissions: chunk})
		reply, err := get(ctx, c, "projects.testIamPermissions", Global(project), call, "permissions", untrimmed)
		if err != nil {
			return nil, err
		}
		missing = slices.DeleteFunc(missing, func(name string) bool { return slices.Contains(reply.Permissions, name) })
	}
	return missing, nil
}

// resourceManagerEndpoint returns the address that goes with a Compute endpoint. Google names its hosts after their
// APIs, in every universe and behind Private Service Connect. Any other host is taken for a proxy that serves both.
func resourceManagerEndpoint(computeEndpoint string) string {
	endpoint, err := url.Parse(strings.TrimSuffix(computeEndpoint, "compute/v1/"))
	if err != nil || endpoint.Host == "" || endpoint.Host == "www.googleapis.com" {
		return ""
	}
	if rest, named := strings.CutPrefix(endpoint.Host, "compute"); named && strings.IndexAny(rest, ".-") == 0 {
		endpoint.Host = "cloudresourcemanager" + rest
	}
	return endpoint.String()
}
