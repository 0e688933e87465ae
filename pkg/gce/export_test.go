package gce

const (
	ErrIncomplete = errIncomplete
	ErrStale      = errStale
)

var ParseLink, ResourceManagerEndpoint = parseLink, resourceManagerEndpoint
