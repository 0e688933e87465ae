package gce

import "context"

// Priority orders the calls that wait for budget. A lower one still gets a share.
type Priority int

// The priorities, lowest first.
const (
	Background Priority = iota
	Normal
	// Urgent calls go first, and a tenth of the read budget is kept for them.
	Urgent
)

type callerKey struct{}

type caller struct {
	name     string
	priority Priority
}

// WithCaller says who makes the calls under ctx, for metrics and the budget.
func WithCaller(ctx context.Context, name string, priority Priority) context.Context {
	return context.WithValue(ctx, callerKey{}, caller{name, min(max(priority, Background), Urgent)})
}

func callerOf(ctx context.Context) caller {
	if known, ok := ctx.Value(callerKey{}).(caller); ok {
		return known
	}
	return caller{"other", Normal}
}
