package emulator

import "context"

// Both ends of the control calls for the answers, IAM, policies, peerings and the log sink.

func (e *Emulator) serveProjectControl() {
	exposeSetter(e, "setAnswers", e.SetAnswers)
	exposeSetter(e, "setGrants", e.SetGrants)
	exposeEdit(e, "grantRole", func(roleFile string) error { return e.GrantRole([]byte(roleFile)) })
	exposeSetter(e, "setPolicy", e.SetPolicy)
	exposeSetter(e, "setPeeringInProgress", e.SetPeeringInProgress)
	exposeSetter(e, "setLogSink", e.SetLogSink)
}

func (r *Remote) SetLogSink(ctx context.Context, sink LogSink) error {
	return tell(ctx, r, "setLogSink", sink)
}

func (r *Remote) SetPolicy(ctx context.Context, policy Policy) error {
	return tell(ctx, r, "setPolicy", policy)
}

func (r *Remote) SetPeeringInProgress(ctx context.Context, inProgress bool) error {
	return tell(ctx, r, "setPeeringInProgress", inProgress)
}

func (r *Remote) SetAnswers(ctx context.Context, answers Answers) error {
	return tell(ctx, r, "setAnswers", answers)
}

func (r *Remote) SetGrants(ctx context.Context, grants Grants) error {
	return tell(ctx, r, "setGrants", grants)
}

func (r *Remote) GrantRole(ctx context.Context, roleFile []byte) error {
	return tell(ctx, r, "grantRole", string(roleFile))
}
