package gce

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"
)

// Rehearsal is a Client that sends no write. It records each, and lays their
// effects over what it reads. Any write that it does not know is refused.
type Rehearsal struct {
	*Client

	mu     sync.Mutex
	writes []Write
	// read holds the resources as GCE has them. written overrides it, with nil for a deleted one.
	read, written map[Ref]Resource
	resized       map[Key][]Write
	lastIP        netip.Addr
}

// Write is a write that was not sent.
type Write struct {
	Ref
	// Before is nil for an insert, and After for a deletion. Both are nil for a managed group.
	Before, After Resource
	// Created, Deleted and Abandoned are VMs of a managed group.
	Created, Deleted, Abandoned []string
}

// NewRehearsal returns a Rehearsal on a read-only Client.
func NewRehearsal(ctx context.Context, opts Options) (*Rehearsal, error) {
	client, err := NewReadOnly(ctx, opts)
	if err != nil {
		return nil, err
	}
	return &Rehearsal{
		Client: client, read: map[Ref]Resource{}, written: map[Ref]Resource{}, resized: map[Key][]Write{}, lastIP: netip.IPv4Unspecified(),
	}, nil
}

// Writes returns the writes so far, oldest first.
func (r *Rehearsal) Writes() []Write {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.writes)
}

// List returns the selected resources as the writes would have left them.
func (r *Rehearsal) List(ctx context.Context, kind Kind, scope Scope, selector Selector) (Listing[Resource], error) {
	listing, err := r.Client.List(ctx, kind, scope, selector)
	if err != nil {
		return listing, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, resource := range listing.Items {
		r.read[resource.Ref()] = resource
	}
	for ref, resource := range r.written {
		switch {
		case ref.Kind != kind || ref.Scope != scope || !selector.Matches(ref.Name):
		case resource == nil:
			delete(listing.Items, ref.Name)
		default:
			listing.Items[ref.Name] = resource
		}
	}
	return listing, nil
}

// ListRecentOperations finds none. A rehearsal shows what would follow from GCE as it is now.
func (r *Rehearsal) ListRecentOperations(context.Context, Scope) ([]Operation, error) {
	return nil, nil
}

// Insert records a creation. An IP that GCE would choose is one of 0.0.0.1, 0.0.0.2 and so on.
func (r *Rehearsal) Insert(_ context.Context, resource Resource) (made Resource, err error) {
	err = r.change(resource.Ref(), func(current Resource) (Resource, error) {
		if current != nil {
			return nil, &failure{ErrAlreadyExists, fmt.Sprintf("%s exists already", resource.Ref())}
		}
		made = resource
		if descriptor, _ := resource.Ref().Kind.Descriptor(); descriptor.simulateInsert != nil {
			made = descriptor.simulateInsert(r, resource)
		}
		return made, nil
	})
	return made, err
}

// Delete records a deletion. It is no error if there is nothing to delete.
func (r *Rehearsal) Delete(_ context.Context, ref Ref) error {
	return r.change(ref, func(Resource) (Resource, error) { return nil, nil })
}

func (r *Rehearsal) change(ref Ref, next func(current Resource) (Resource, error)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	before, overridden := r.written[ref]
	if !overridden {
		before = r.read[ref]
	}
	after, err := next(before)
	if err != nil || (before == nil && after == nil) {
		return err
	}
	if after != nil {
		if err := validate(after); err != nil {
			return err
		}
	}
	r.written[ref] = after
	r.writes = append(r.writes, Write{Ref: ref, Before: before, After: after})
	return nil
}

// orPlaceholder returns ip or, if that is empty, the next IP of 0.0.0.0/8, which no VPC may use.
func (r *Rehearsal) orPlaceholder(ip string) string {
	if ip != "" {
		return ip
	}
	r.lastIP = r.lastIP.Next()
	return r.lastIP.String()
}
