package emulator

import (
	"cmp"
	"net/http"
	"slices"
	"time"
)

const maxLoggedCalls = 10_000

// Counts is a snapshot of the Compute calls that have ended, refused or not.
type Counts struct {
	Reads          int // gets and list pages, but not of operations
	Writes         int
	OperationWaits int // waits, gets and lists of operations
	NotFound       int
	Throttled      int
	Bytes          int // of JSON in replies, before compression
	InFlight       int // calls that have not ended, and so are in no other figure
	// ByMethod is sorted by method, location and status.
	ByMethod []Count
}

// Count is how many calls of one method in one location ended one way.
type Count struct {
	Method, Location string
	Status           int // 0 if no reply was sent
	Calls            int
}

// Of sums the calls of a method in a location. Both may be globs, or empty for all.
func (c Counts) Of(method, location string) int {
	sum := 0
	for _, count := range c.ByMethod {
		if glob(method, count.Method) && glob(location, count.Location) {
			sum += count.Calls
		}
	}
	return sum
}

// Call is an entry in the log of Compute calls.
type Call struct {
	Time                            time.Time // of arrival
	Method, Project, Location, Name string
	Filter, Fields, RequestID       string
	Status                          int    // 0 if no reply was sent
	Reason                          string // of a refusal
	Items, Bytes                    int
}

type ledger struct {
	counts Counts
	calls  []Call
}

// Counts returns the counts since New or ResetCounts.
func (e *Emulator) Counts() Counts {
	e.mu.Lock()
	defer e.mu.Unlock()
	return *clone(&e.ledger.counts)
}

// Calls returns the last 10,000 calls since New or ResetCounts, in the order they ended.
func (e *Emulator) Calls() []Call {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.ledger.calls)
}

// ResetCounts empties the counts and the log of calls.
func (e *Emulator) ResetCounts() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ledger = ledger{counts: Counts{InFlight: e.ledger.counts.InFlight}}
}

func (e *Emulator) beginCall() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ledger.counts.InFlight++
}

func (e *Emulator) endCall(entry Call, as class) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ledger.counts.InFlight--
	e.ledger.counts.addToTotals(entry, as)
	e.ledger.counts.addToMethod(entry)
	if e.ledger.calls = append(e.ledger.calls, entry); len(e.ledger.calls) > maxLoggedCalls {
		e.ledger.calls = e.ledger.calls[1:]
	}
}

func (c *Counts) addToTotals(entry Call, as class) {
	switch as {
	case readCall:
		c.Reads++
	case writeCall:
		c.Writes++
	case operationCall:
		c.OperationWaits++
	}
	if entry.Status == http.StatusNotFound {
		c.NotFound++
	}
	if entry.Reason == throttledReason {
		c.Throttled++
	}
	c.Bytes += entry.Bytes
}

func (c *Counts) addToMethod(entry Call) {
	row := Count{Method: entry.Method, Location: entry.Location, Status: entry.Status}
	i, found := slices.BinarySearchFunc(c.ByMethod, row, func(a, b Count) int {
		return cmp.Or(cmp.Compare(a.Method, b.Method), cmp.Compare(a.Location, b.Location), cmp.Compare(a.Status, b.Status))
	})
	if !found {
		c.ByMethod = slices.Insert(c.ByMethod, i, row)
	}
	c.ByMethod[i].Calls++
}
