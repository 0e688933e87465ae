package gce

const (
	ErrIncomplete = errIncomplete
	ErrStale      = errStale
)

var ParseLink, SiblingEndpoint = parseLink, siblingEndpoint
