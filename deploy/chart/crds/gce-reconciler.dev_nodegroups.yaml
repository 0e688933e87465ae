---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.19.0
  name: nodegroups.gce-reconciler.dev
spec:
  group: gce-reconciler.dev
  names:
    kind: NodeGroup
    listKind: NodeGroupList
    plural: nodegroups
    singular: nodegroup
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.replicas
      name: Created
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NodeGroup sets the size of a managed instance group. Deleting
          it deletes no VM.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: NodeGroupSpec names a managed instance group and its size.
            properties:
              instanceGroupManager:
                description: InstanceGroupManager is the name, not the URL, of a managed
                  instance group in the cluster's project.
                maxLength: 63
                pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                type: string
              maxReplicas:
                description: MaxReplicas is the most that Replicas may be set to.
                format: int32
                minimum: 0
                type: integer
              minReplicas:
                description: MinReplicas is the least that Replicas may be set to.
                format: int32
                minimum: 0
                type: integer
              region:
                description: Region is where a regional group lives, such as us-central1.
                maxLength: 63
                pattern: ^[a-z][-a-z0-9]*[0-9]$
                type: string
              replicas:
                description: Replicas is the number of VMs that the group should have.
                format: int32
                maximum: 10000
                minimum: 0
                type: integer
              zone:
                description: Zone is where a zonal group lives, such as us-central1-a.
                maxLength: 63
                pattern: ^[a-z][-a-z0-9]*[0-9]-[a-z][a-z0-9]*$
                type: string
            required:
            - instanceGroupManager
            - replicas
            type: object
            x-kubernetes-validations:
            - message: set exactly one of zone and region
              rule: has(self.zone) != has(self.region)
            - message: instanceGroupManager, zone and region cannot be changed
              rule: 'self.instanceGroupManager == oldSelf.instanceGroupManager &&
                (has(self.zone) ? has(oldSelf.zone) && self.zone == oldSelf.zone :
                has(self.region) && has(oldSelf.region) && self.region == oldSelf.region)'
            - message: replicas must not be below minReplicas
              rule: '!has(self.minReplicas) || self.replicas >= self.minReplicas'
            - message: replicas must not be above maxReplicas
              rule: '!has(self.maxReplicas) || self.replicas <= self.maxReplicas'
          status:
            description: NodeGroupStatus is what was last seen of the group, and the
              work under way.
            properties:
              backoff:
                description: Backoff is set from a failure to create VMs until the
                  group has all of its VMs.
                properties:
                  failures:
                    description: Failures counts the attempts that have failed in
                      a row.
                    format: int32
                    type: integer
                  message:
                    description: Message gives it in GCE's words.
                    type: string
                  reason:
                    description: Reason classes the last failure.
                    type: string
                  until:
                    description: Until is the time of the next attempt.
                    format: date-time
                    type: string
                required:
                - failures
                - message
                - reason
                - until
                type: object
              conditions:
                description: Conditions holds the Ready condition.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              creating:
                description: Creating holds names that GCE may have been asked for,
                  and does not list yet.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  answers.
                format: int64
                type: integer
              readyReplicas:
                description: ReadyReplicas counts those of them that have a Ready
                  Node.
                format: int32
                type: integer
              removing:
                description: Removing holds the VMs that have been chosen for draining
                  and deletion.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              replicas:
                description: Replicas counts the VMs that exist and are not being
                  deleted.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
