package gce

import (
	"context"
	"slices"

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
