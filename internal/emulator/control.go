package emulator

import (
	"encoding/json"
	"net/http"
)

const (
	controlPath     = "/emulator/"
	maxControlBytes = 256 << 20
)

// target holds the arguments of the control calls that name resources.
type target struct {
	Project, Location, Name, Status string   `json:",omitempty"`
	Names                           []string `json:",omitempty"`
}

type putRequest[T any] struct {
	Project string
	Values  []*T
}

type quotaRequest struct {
	Project string
	Limit   int
}

type nothing struct{}

// expose serves f at POST /emulator/name, with its argument and result as JSON.
func expose[In, Out any](e *Emulator, name string, f func(In) (Out, error)) {
	e.mux.HandleFunc("POST "+controlPath+name, func(w http.ResponseWriter, r *http.Request) {
		var in In
		var out Out
		decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxControlBytes))
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&in)
		if err == nil {
			out, err = f(in)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		writeJSON(w, r, http.StatusOK, encode(out))
	})
}

func exposeEdit[In any](e *Emulator, name string, f func(In) error) {
	expose(e, name, func(in In) (nothing, error) { return nothing{}, f(in) })
}

func exposeSetter[In any](e *Emulator, name string, f func(In)) {
	exposeEdit(e, name, func(in In) error { f(in); return nil })
}

func exposeGetter[Out any](e *Emulator, name string, f func() Out) {
	expose(e, name, func(nothing) (Out, error) { return f(), nil })
}

func exposeCollection[T any](e *Emulator, c Collection[T]) {
	api := c.store.api
	exposeEdit(e, api+"/put", func(r putRequest[T]) error { return c.In(r.Project).adopt(r.Values) })
	expose(e, api+"/get", func(t target) (*T, error) { return c.In(t.Project).Get(t.Location, t.Name), nil })
	expose(e, api+"/list", func(t target) ([]*T, error) { return c.In(t.Project).List(t.Location), nil })
	exposeEdit(e, api+"/delete", func(t target) error { return c.In(t.Project).Delete(t.Location, t.Names...) })
	exposeSetter(e, api+"/setQuota", func(r quotaRequest) { c.In(r.Project).SetQuota(r.Limit) })
}

func (e *Emulator) serveControl() {
	exposeGetter(e, "config", e.Config)
	exposeGetter(e, "counts", e.Counts)
	exposeGetter(e, "calls", e.Calls)
	exposeSetter(e, "resetCounts", func(nothing) { e.ResetCounts() })
	exposeSetter(e, "setLatency", e.SetLatency)
	exposeSetter(e, "setQuotas", e.SetQuotas)
	exposeSetter(e, "allowToken", e.AllowToken)
	expose(e, "inject", func(f Fault) (FaultID, error) { return e.Inject(f), nil })
	exposeSetter(e, "clearFaults", func(ids []FaultID) { e.ClearFaults(ids...) })
	exposeEdit(e, "load", func(document json.RawMessage) error { return e.Load(document) })
	exposeGetter(e, "loadBalancerResources", e.LoadBalancerResources)
	exposeEdit(e, "addVMs", func(vms []VM) error { return e.AddVMs(vms...) })
	exposeEdit(e, "bootVMs", func(vms []VM) error { return e.BootVMs(vms...) })
	exposeEdit(e, "setStatus", func(t target) error { return e.SetStatus(t.Location, t.Name, t.Status) })
	exposeEdit(e, "replaceVM", func(t target) error { return e.ReplaceVM(t.Location, t.Name) })
	expose(e, "poolMembers", func(t target) ([]string, error) { return e.PoolMembers(t.Name) })
	exposeEdit(e, "setPoolMembers", func(t target) error { return e.SetPoolMembers(t.Name, t.Names...) })
	expose(e, "groupMembers", func(t target) ([]string, error) { return e.GroupMembers(t.Location, t.Name) })
	exposeEdit(e, "setGroupMembers", func(t target) error { return e.SetGroupMembers(t.Location, t.Name, t.Names...) })
	expose(e, "endpoints", func(t target) ([]string, error) { return e.Endpoints(t.Location, t.Name) })
	exposeEdit(e, "setEndpoints", func(t target) error { return e.SetEndpoints(t.Location, t.Name, t.Names...) })
}
