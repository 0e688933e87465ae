package harness

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
)

// The IAM roles that the project ships, as paths in the repository.
const (
	ControllerRole = "deploy/iam-role.yaml"
	ViewerRole     = "deploy/read-only/iam-role.yaml"
)

// GrantRole gives every caller of GCE the permissions of a role, and no others.
func (e *Env) GrantRole(ctx context.Context, role string) error {
	file, err := os.ReadFile(filepath.Join(e.root, role))
	if err != nil {
		return err
	}
	return e.GCE.GrantRole(ctx, file)
}

// ResetCalls zeroes the counts of GCE calls. It fails if that would hide a refusal.
func (e *Env) ResetCalls(ctx context.Context) error {
	if err := e.checkIAM(ctx); err != nil {
		return err
	}
	return e.GCE.ResetCounts(ctx)
}

// checkIAM fails if GCE answered any call with a 403, even one that the caller shrugged off.
func (e *Env) checkIAM(ctx context.Context) error {
	if e.options.Unrestricted {
		return nil
	}
	counts, err := e.GCE.Counts(ctx)
	if err != nil {
		return fmt.Errorf("asking the emulator what IAM refused: %w", err)
	}
	refused := map[string]int{}
	for _, count := range counts.ByMethod {
		if count.Status == http.StatusForbidden && !slices.Contains(e.expectedRefusals, count.Method) {
			refused[count.Method] += count.Calls
		}
	}
	if len(refused) > 0 {
		return fmt.Errorf("IAM refused calls: %v", refused)
	}
	return nil
}
