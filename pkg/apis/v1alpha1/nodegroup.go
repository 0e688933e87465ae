package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ConditionReady is true when a group has just the desired VMs, each with a Ready Node.
const ConditionReady = "Ready"

// NodeGroup sets the size of a managed instance group. Deleting it deletes no VM.
//
// +genclient
// +genclient:nonNamespaced
// +genclient:onlyVerbs=list,watch,updateStatus
// +kubebuilder:object:generate=false
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name=Created,type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name=Ready,type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type NodeGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NodeGroupSpec `json:"spec"`
	// +optional
	Status NodeGroupStatus `json:"status,omitzero"`
}

// NodeGroupList is a list of NodeGroups.
//
// +kubebuilder:object:generate=false
type NodeGroupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeGroup `json:"items"`
}

// NodeGroupSpec names a managed instance group and its size.
//
// +kubebuilder:validation:XValidation:rule="has(self.zone) != has(self.region)",message="set exactly one of zone and region"
// +kubebuilder:validation:XValidation:rule="self.instanceGroupManager == oldSelf.instanceGroupManager && (has(self.zone) ? has(oldSelf.zone) && self.zone == oldSelf.zone : has(self.region) && has(oldSelf.region) && self.region == oldSelf.region)",message="instanceGroupManager, zone and region cannot be changed"
// +kubebuilder:validation:XValidation:rule="!has(self.minReplicas) || self.replicas >= self.minReplicas",message="replicas must not be below minReplicas"
// +kubebuilder:validation:XValidation:rule="!has(self.maxReplicas) || self.replicas <= self.maxReplicas",message="replicas must not be above maxReplicas"
type NodeGroupSpec struct {
	// InstanceGroupManager is the name, not the URL, of a managed instance group in the cluster's project.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	InstanceGroupManager string `json:"instanceGroupManager"`
	// Zone is where a zonal group lives, such as us-central1-a.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z][-a-z0-9]*[0-9]-[a-z][a-z0-9]*$`
	Zone string `json:"zone,omitempty"`
	// Region is where a regional group lives, such as us-central1.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z][-a-z0-9]*[0-9]$`
	Region string `json:"region,omitempty"`
	// Replicas is the number of VMs that the group should have.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Replicas int32 `json:"replicas"`
	// MinReplicas is the least that Replicas may be set to.
	// +kubebuilder:validation:Minimum=0
	MinReplicas *int32 `json:"minReplicas,omitempty"`
	// MaxReplicas is the most that Replicas may be set to.
	// +kubebuilder:validation:Minimum=0
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`
}

// NodeGroupStatus is what was last seen of the group, and the work under way.
type NodeGroupStatus struct {
	// ObservedGeneration is the generation that this status answers.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Replicas counts the VMs that exist and are not being deleted.
	// +optional
	Replicas int32 `json:"replicas"`
	// ReadyReplicas counts those of them that have a Ready Node.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`
	// Creating holds names that GCE may have been asked for, and does not list yet.
	// +listType=atomic
	Creating []string `json:"creating,omitempty"`
	// Removing holds the VMs that have been chosen for draining and deletion.
	// +listType=atomic
	Removing []string `json:"removing,omitempty"`
	// Backoff is set from a failure to create VMs until the group has all of its VMs.
	Backoff *Backoff `json:"backoff,omitempty"`
	// Conditions holds the Ready condition.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Backoff says why a group is not growing, and for how long.
type Backoff struct {
	// Reason classes the last failure.
	Reason string `json:"reason"`
	// Message gives it in GCE's words.
	Message string `json:"message"`
	// Failures counts the attempts that have failed in a row.
	Failures int32 `json:"failures"`
	// Until is the time of the next attempt.
	Until metav1.Time `json:"until"`
}
