package emulator

import "context"

// Both ends of the control calls for what a project's administrators decide.

func (e *Emulator) serveProjectControl() {
	exposeSetter(e, "setPolicy", e.SetPolicy)
	exposeSetter(e, "setPeeringInProgress", e.SetPeeringInProgress)
}

func (r *Remote) SetPolicy(ctx context.Context, policy Policy) error {
	return tell(ctx, r, "setPolicy", policy)
}

func (r *Remote) SetPeeringInProgress(ctx context.Context, inProgress bool) error {
	return tell(ctx, r, "setPeeringInProgress", inProgress)
}
