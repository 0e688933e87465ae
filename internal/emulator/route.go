package emulator

import (
	"reflect"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// class is what a call counts as.
type class int

const (
	readCall class = iota
	writeCall
	operationCall
)

// route is one method of the API.
type route struct {
	id         string // such as "instances.list"
	verb       string
	scope      scope
	collection string
	suffix     string // of the path, after the collection
	class      class
	parameters []string // in the query, besides the standard ones
	response   reflect.Type
}

func (r route) reads(response reflect.Type) route {
	r.response = response
	return r
}

func (r route) writes() route {
	r.class, r.response = writeCall, reflect.TypeFor[compute.Operation]()
	return r.takes("requestId")
}

func (r route) takes(parameters ...string) route {
	r.parameters = slices.Concat(r.parameters, parameters)
	slices.Sort(r.parameters)
	return r
}

// path is the route's pattern below /compute/v1/.
func (r route) path() string {
	return strings.TrimSuffix(newPlace("{project}", r.scope, "{location}").path()+"/"+r.collection, "/") + r.suffix
}
