package volumes

import (
	"fmt"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
)

// problem is why a volume is left as it is. It becomes an Event, not a retry.
type problem struct {
	warnings.Warning
	// patience is the volume's age before which the problem is routine.
	patience time.Duration
}

func (p *problem) Error() string { return p.Message }

func newProblem(reason, message string) *problem {
	return &problem{Warning: warnings.Warning{Reason: reason, Message: message}}
}

func conflict(source, says, other string) *problem {
	return newProblem(reasons.TopologyConflict, fmt.Sprintf("%s says %q, but %s; nothing was changed", source, says, other))
}
