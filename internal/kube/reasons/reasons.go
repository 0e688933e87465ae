// Package reasons holds the reason of every Event and condition that we write. Users match on
// these words, so a released one keeps its spelling. Groups says what each of them means.
package reasons

// Nodes.
const (
	VMNotIdentified      = "VMNotIdentified"
	VMNotFound           = "VMNotFound"
	VMLookupDelayed      = "VMLookupDelayed"
	NodeAddressesRefused = "NodeAddressesRefused"
	VMMissing            = "VMMissing"
	VMReplaced           = "VMReplaced"
	VMStopped            = "VMStopped"
	VMPreempted          = "VMPreempted"
	NodeUpdateFailed     = "NodeUpdateFailed"
	DeletingNode         = "DeletingNode"
	DeletingNodeFailed   = "DeletingNodeFailed"
)

// Pod ranges.
const (
	CIDRNotAvailable   = "CIDRNotAvailable"
	CIDROverlap        = "CIDROverlap"
	CIDROutsideCluster = "CIDROutsideCluster"
	CIDRMismatch       = "CIDRMismatch"
)

// Routes.
const (
	FailedToCreateRoute = "FailedToCreateRoute"
	NoRouteCreated      = "NoRouteCreated"
	RouteCreated        = "RouteCreated"
)

// Volumes.
const (
	TopologyConflict     = "TopologyConflict"
	AmbiguousDisk        = "AmbiguousDisk"
	DiskNotFound         = "DiskNotFound"
	DiskLookupDelayed    = "DiskLookupDelayed"
	InvalidDiskReference = "InvalidDiskReference"
)

// Load balancers.
const (
	EnsuringLoadBalancer     = "EnsuringLoadBalancer"
	EnsuredLoadBalancer      = "EnsuredLoadBalancer"
	DeletingLoadBalancer     = "DeletingLoadBalancer"
	DeletedLoadBalancer      = "DeletedLoadBalancer"
	SyncLoadBalancerFailed   = "SyncLoadBalancerFailed"
	DeleteLoadBalancerFailed = "DeleteLoadBalancerFailed"
	LoadBalancerIPChanged    = "LoadBalancerIPChanged"
	AddressKept              = "AddressKept"
	UnAvailableLoadBalancer  = "UnAvailableLoadBalancer"
	LoadBalancerManualChange = "LoadBalancerManualChange"
	BackendLimit             = "BackendLimit"
	IPv4Only                 = "IPv4Only"
	IPFamilyClosed           = "IPFamilyClosed"
	IPFamilyOpen             = "IPFamilyOpen"
	IngressGCERunning        = "IngressGCERunning"
	NoController             = "NoController"
	ILBOptionsIgnored        = "ILBOptionsIgnored"
	AnnotationIgnored        = "AnnotationIgnored"
	NoForwardingRule         = "NoForwardingRule"
	Waiting                  = "Waiting"
	GCEError                 = "GCEError"
	QuotaExceeded            = "QuotaExceeded"
	InvalidConfiguration     = "InvalidConfiguration"
	Unsupported              = "Unsupported"
	IPUnavailable            = "IPUnavailable"
	NameTaken                = "NameTaken"
	NoFirewallTag            = "NoFirewallTag"
	StoppingTraffic          = "StoppingTraffic"
	Serving                  = "Serving"
	Provisioning             = "Provisioning"
	Updating                 = "Updating"
	Paused                   = "Paused"
	Drifted                  = "Drifted"
)

// Load balancers' hosts.
const (
	UpdateLoadBalancerFailed = "UpdateLoadBalancerFailed"
	InstanceGroupFull        = "InstanceGroupFull"
	NotInInstanceGroup       = "NotInInstanceGroup"
)

// Attach limits.
const (
	InvalidAttachLimit     = "InvalidAttachLimit"
	CSIDriverRestartNeeded = "CSIDriverRestartNeeded"
	AttachLimitIgnored     = "AttachLimitIgnored"
	AttachLimitUnknown     = "AttachLimitUnknown"
	AttachLimitTooHigh     = "AttachLimitTooHigh"
)

// Node groups.
const (
	CreatingInstances   = "CreatingInstances"
	DeletingInstances   = "DeletingInstances"
	AbandoningInstances = "AbandoningInstances"
	Stockout            = "Stockout"
	CreationFailed      = "CreationFailed"
	DrainBlocked        = "DrainBlocked"
	ScaleDownBlocked    = "ScaleDownBlocked"
	DeletionFailed      = "DeletionFailed"
	GroupNotFound       = "GroupNotFound"
	GroupUnreadable     = "GroupUnreadable"
	Autoscaled          = "Autoscaled"
	ClaimedTwice        = "ClaimedTwice"
	MalformedNodeGroup  = "MalformedNodeGroup"
	AsDesired           = "AsDesired"
	Creating            = "Creating"
	WaitingForNodes     = "WaitingForNodes"
	Draining            = "Draining"
	Deleting            = "Deleting"
	SizeContested       = "SizeContested"
)

// Safeguards, on any object.
const (
	SettingContradicted = "SettingContradicted"
	ConflictingWriter   = "ConflictingWriter"
	DriftRepaired       = "DriftRepaired"
	RemovalsPaced       = "RemovalsPaced"
)
