package emulator

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// LogSink says how Compute's audit entries reach [Emulator.Subscription].
type LogSink struct {
	// On makes entries at all. Without it the subscription is empty, as when the sink is missing or misconfigured.
	On bool
	// Omits holds the collections that the sink's filter leaves out, such as "firewalls".
	Omits []string
	// MaxDelay is the longest time that an entry takes. Each draws its own, so they come in any order.
	MaxDelay time.Duration
	// Lost and Repeated are the fractions of entries that never arrive, and that arrive twice.
	Lost, Repeated float64
	Seed           uint64
}

// auditEntry is a LogEntry of Cloud Logging, with the fields that Compute's entries are known to have.
type auditEntry struct {
	LogName      string         `json:"logName"`
	InsertID     string         `json:"insertId"`
	Timestamp    string         `json:"timestamp"`
	ProtoPayload auditPayload   `json:"protoPayload"`
	Operation    auditOperation `json:"operation"`
}

type auditPayload struct {
	Type         string `json:"@type"`
	ServiceName  string `json:"serviceName"`
	MethodName   string `json:"methodName"`
	ResourceName string `json:"resourceName"`
}

type auditOperation struct {
	ID    string `json:"id"`
	First bool   `json:"first,omitempty"`
	Last  bool   `json:"last,omitempty"`
}

type auditLog struct {
	LogSink
	random *rand.Rand
	serial uint64
}

// SetLogSink applies to the entries that are made from now on.
func (e *Emulator) SetLogSink(sink LogSink) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.audit.LogSink, e.audit.random = sink, rand.New(rand.NewPCG(sink.Seed, 0))
}

// LogSystemEvent makes an entry such as "preempted" about a VM, and leaves the VM as it is.
func (e *Emulator) LogSystemEvent(zone, name, event string) {
	defer e.Instances.lock()()
	e.logEntry(e.Instances.key(zone, name), "system_event", "compute.instances."+event, auditOperation{First: true, Last: true})
}

// The methods below need the lock.

// logOutsideEdit makes the last entry of a write by another user. What follows from a write, such as a deleted
// VM's leaving its groups, has none.
func (e *Emulator) logOutsideEdit(k key, verb string) {
	e.logEntry(k, "activity", "v1.compute."+k.collection+"."+verb, auditOperation{Last: true})
}

func (e *Emulator) logOperation(op *operation, c *call) {
	ended := !op.ended.IsZero()
	e.logEntry(c.key, "activity", "v1.compute."+c.route.id, auditOperation{ID: op.key.name, First: !ended, Last: ended})
}

func (e *Emulator) logEntry(k key, log, method string, operation auditOperation) {
	sink := &e.audit
	if !sink.On || setOf(sink.Omits)[k.collection] || sink.random.Float64() < sink.Lost {
		return
	}
	sink.serial++
	if operation.ID == "" {
		operation.ID = fmt.Sprintf("operation-%d-outside-%d", time.Now().UnixMilli(), sink.serial)
	}
	resource := k.path()
	// Real entries give the project either way.
	if sink.random.IntN(2) == 0 {
		resource = strings.Replace(resource, "projects/"+k.project, fmt.Sprint("projects/", e.cfg.ProjectNumber(k.project)), 1)
	}
	data := encode(auditEntry{
		LogName:  "projects/" + k.project + "/logs/cloudaudit.googleapis.com%2F" + log,
		InsertID: fmt.Sprint(sink.serial), Timestamp: timestamp(), Operation: operation,
		ProtoPayload: auditPayload{"type.googleapis.com/google.cloud.audit.AuditLog", "compute.googleapis.com", method, resource},
	})
	deliver := func() {
		e.after(span{0, sink.MaxDelay}.draw(sink.random), func() { e.subscription.add(data) })
	}
	deliver()
	if sink.random.Float64() < sink.Repeated {
		deliver()
	}
}
