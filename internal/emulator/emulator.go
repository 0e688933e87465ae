package emulator

import (
	"net/http"
	"sync"
	"time"

	compute "google.golang.org/api/compute/v1"
)

// Emulator serves /compute/v1/, a Pub/Sub subscription under /v1/, /computeMetadata/v1/ and /emulator/.
type Emulator struct {
	Instances        Collection[compute.Instance]
	Disks            Collection[compute.Disk]
	RegionDisks      Collection[compute.Disk]
	TargetPools      Collection[compute.TargetPool]
	InstanceGroups   Collection[compute.InstanceGroup]
	Firewalls        Collection[compute.Firewall]
	Routes           Collection[compute.Route]
	Addresses        Collection[compute.Address]
	ForwardingRules  Collection[compute.ForwardingRule]
	BackendServices  Collection[compute.BackendService]
	HealthChecks     Collection[compute.HealthCheck]
	HTTPHealthChecks Collection[compute.HttpHealthCheck]
	Networks         Collection[compute.Network]
	Subnetworks      Collection[compute.Subnetwork]

	RegionHealthChecks Collection[compute.HealthCheck]
	EndpointGroups     Collection[compute.NetworkEndpointGroup]

	InstanceTemplates           Collection[compute.InstanceTemplate]
	InstanceGroupManagers       Collection[compute.InstanceGroupManager]
	RegionInstanceGroupManagers Collection[compute.InstanceGroupManager]

	cfg     Config
	mux     *http.ServeMux
	routes  []route
	loaders []loader
	pipe    *pipeServer
	closed  chan struct{}
	stop    sync.Once

	// mu guards everything below and every store. It is never held while
	// sleeping or rendering.
	mu           sync.Mutex
	serial       uint64
	ips          ipLedger
	onWrite      func(Write)
	heldWrites   map[uint64]chan struct{} // by ticket
	timing       timing
	answers      Answers
	granted      map[string]map[string]bool // permissions, by project
	policy       Policy
	peering      bool // a peering of the network is changing
	quota        quotaMeter
	faults       []*activeFault
	lastFault    FaultID
	ledger       ledger
	tokens       map[string]time.Time // expiry; zero means never
	operations   operationLog
	audit        auditLog
	subscription subscription
	groupMembers map[key][]string   // sorted VM names
	endpoints    map[key][]endpoint // sorted, by endpoint group

	maxDisks      map[string]int64 // by machine type
	managedGroups map[key]*managedGroup
	members       map[memberName]*member
	capacities    map[key]Capacity // by group, or by a key with only a zone
}

// New returns a running emulator with no resources but its network.
func New(cfg Config) *Emulator {
	e := &Emulator{
		cfg:          cfg.withDefaults(),
		mux:          http.NewServeMux(),
		closed:       make(chan struct{}),
		ips:          newIPLedger(),
		heldWrites:   map[uint64]chan struct{}{},
		timing:       newTiming(cfg.Latency),
		answers:      cfg.Answers,
		policy:       cfg.Policy,
		quota:        quotaMeter{limits: cfg.Quotas},
		tokens:       map[string]time.Time{Token: {}},
		operations:   newOperationLog(),
		subscription: subscription{added: make(chan struct{})},
		groupMembers: map[key][]string{},
		endpoints:    map[key][]endpoint{},

		maxDisks:      map[string]int64{},
		managedGroups: map[key]*managedGroup{},
		members:       map[memberName]*member{},
		capacities:    map[key]Capacity{},
	}
	for _, token := range cfg.Tokens {
		e.AllowToken(token)
	}
	e.SetGrants(cfg.Grants)
	e.serveLocations()
	e.serveOperations()
	e.serveNetworks()
	e.serveInstances()
	e.serveMachineTypes()
	e.serveDisks()
	e.serveTargetPools()
	e.serveInstanceGroups()
	e.serveTemplates()
	e.serveManagedGroups()
	e.serveEndpointGroups()
	e.serveFirewalls()
	e.serveRoutes()
	e.serveAddresses()
	e.serveForwardingRules()
	e.serveBackendServices()
	e.serveHealthChecks()
	e.serveHTTPHealthChecks()
	e.serveHealth()
	e.serveAggregatedLists()
	e.mux.HandleFunc("POST /v1/projects/{call}", e.testPermissions)
	e.mux.HandleFunc("/v1/projects/{project}/subscriptions/{call}", e.serveSubscription)
	e.serveMetadata()
	e.serveControl()
	e.serveMachineControl()
	e.serveProjectControl()
	e.serveWriteHook()
	e.mux.HandleFunc(apiPath, e.serveUnknownMethod)
	e.pipe = newPipeServer(e)
	return e
}

// Config returns the configuration given to New, with defaults filled in.
func (e *Emulator) Config() Config { return *clone(&e.cfg) }

func (e *Emulator) ServeHTTP(w http.ResponseWriter, r *http.Request) { e.mux.ServeHTTP(w, r) }

// Close drops calls in flight and abandons unfinished operations. State and
// counts can still be read.
func (e *Emulator) Close() {
	e.stop.Do(func() {
		close(e.closed)
		e.pipe.close()
		e.mu.Lock()
		defer e.mu.Unlock()
		e.operations.abandon()
	})
}

// nextID returns an id that is unique and, like GCE's, too large for a float64.
func (e *Emulator) nextID() uint64 {
	e.serial++
	return 7_000_000_000_000_000_000 + e.serial
}

func timestamp() string { return time.Now().Format("2006-01-02T15:04:05.000-07:00") }
