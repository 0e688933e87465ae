{{/*
These are the binary's own checks, as far as values.schema.json cannot make them.
A bad value then fails the render, and not the Pods that the cluster depends on.
The e2e suite gives the same values to both, and compares their verdicts.
*/}}
{{- define "gce-reconciler.validate" -}}
{{- include "gce-reconciler.validatePodNetwork" . }}
{{- include "gce-reconciler.validateCloudConfig" . }}
{{- include "gce-reconciler.validateGuard" .Values.attachGuard }}
{{- if gt (int .Values.maxAttachedVolumes) 1000 }}
  {{- fail "maxAttachedVolumes must be auto, or a number from 1 to 1000" }}
{{- end }}
{{- end }}

{{- define "gce-reconciler.validatePodNetwork" -}}
{{- $network := .Values.podNetwork }}
{{- $given := $network.clusterCIDR | default "" }}
{{- /* extraArgs come last and win, and the kubelet fills in $(NAME). */}}
{{- $overridden := regexMatch "--(controllers|cluster.cidr|configure.cloud.routes|allocate.node.cidrs|cidr.allocator|node.cidr.mask)" (join " " .Values.extraArgs) }}
{{- if not (contains "$(" $given) }}
  {{- $cut := and (eq (toString $network.allocator) "RangeAllocator") (not $overridden) }}
  {{- $octet := "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])" }}
  {{- $groups := "[0-9a-f]{1,4}(:[0-9a-f]{1,4})" }}
  {{- $families := list }}
  {{- range splitList "," (lower $given) }}
    {{- with trimAll " \t\r\n\"'" . }}
      {{- $nodeMask := 24 }}
      {{- if regexMatch (printf "^(%s{7}|(%s{0,6})?::(%s{0,6})?)/(12[0-8]|1[01][0-9]|[1-9]?[0-9])$" $groups $groups $groups) . }}
        {{- $nodeMask = 64 }}
      {{- else if not (regexMatch (printf `^(%s\.){3}%s/(3[0-2]|[12]?[0-9])$` $octet $octet) .) }}
        {{- fail (printf "podNetwork.clusterCIDR: %q is not a range such as 10.244.0.0/16" .) }}
      {{- end }}
      {{- if has $nodeMask $families }}
        {{- fail "podNetwork.clusterCIDR must be one range, or one of each IP family" }}
      {{- end }}
      {{- $families = append $families $nodeMask }}
      {{- if and $cut (gt (splitList "/" . | last | atoi) $nodeMask) }}
        {{- fail (printf "podNetwork.clusterCIDR: %s cannot be cut into /%d ranges" . $nodeMask) }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- if and (not $families) (or $cut (and $network.routes (not $overridden))) }}
    {{- fail "podNetwork.routes and podNetwork.allocator=RangeAllocator need podNetwork.clusterCIDR" }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "gce-reconciler.validateCloudConfig" -}}
{{- $name := "[a-z]([-a-z0-9]{0,61}[a-z0-9])?" }}
{{- $project := "([a-z0-9][-a-z0-9.]{0,252}:)?[a-z0-9][-a-z0-9]{0,62}" }}
{{- $owner := printf `((https?://[-a-z0-9.:\[\]]+(/[-\w]+)*/)?projects/%s/)?` $project }}
{{- $switch := list "true|false|yes|no|on|off|1|0" "true or false" }}
{{- $forms := dict
  "project-id" (list $project "a project ID or number")
  "network-project-id" (list $project "a project ID or number")
  "local-zone" (list "[a-z][a-z0-9]*(-[a-z0-9]+){2,4}" "a zone such as us-central1-b")
  "network-name" (list (printf "(%sglobal/networks/)?%s" $owner $name) "the name or URL of a network")
  "subnetwork-name" (list (printf "(%sregions/%s/subnetworks/)?%s" $owner $name $name) "the name or URL of a subnetwork")
  "node-tags" (list $name "one network tag, or a list of them")
  "external-instance-groups-prefix" (list "[a-z][-a-z0-9]{0,62}" "the start of an instance group's name")
  "firewall-rules-management" (list "enabled|disabled" "Enabled or Disabled")
  "stack-type" (list "ipv4|ipv4_ipv6|ipv6" "IPV4, IPV4_IPV6 or IPV6")
  "api-endpoint" (list `https?://[^/?#@\s]+(/[^?#]*)?/compute/v1/*` "an http or https URL that ends in /compute/v1/")
  "token-url" (list `nil|https?://[^/?#\s]+([/?#].*)?` "an http or https URL, or nil")
  "multizone" $switch
  "regional" $switch
}}
{{- range $key, $value := .Values.cloudConfig }}
  {{- with $form := get $forms (lower $key) }}
    {{- range $item := ternary $value (list $value) (kindIs "slice" $value) }}
      {{- $text := ternary (int64 $item) $item (kindIs "float64" $item) | toString | trim | lower }}
      {{- if and $text (not (regexMatch (printf "^(%s)$" (first $form)) $text)) }}
        {{- /* The value is not shown, since a URL can hold a secret. */}}
        {{- fail (printf "cloudConfig.%s must be %s" $key (last $form)) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "gce-reconciler.validateGuard" -}}
{{- if .enabled }}
  {{- if and .existingSecret (.certManager).enabled }}
    {{- fail "set only one of attachGuard.existingSecret and attachGuard.certManager.enabled" }}
  {{- else if and .existingSecret (not .caBundle) (not .webhookAnnotations) }}
    {{- fail "attachGuard.existingSecret needs attachGuard.caBundle, or attachGuard.webhookAnnotations that have the CA injected" }}
  {{- else if and .caBundle (not .existingSecret) }}
    {{- fail "attachGuard.caBundle goes only with attachGuard.existingSecret" }}
  {{- end }}
{{- end }}
{{- end }}
