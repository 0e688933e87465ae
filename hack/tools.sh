#!/usr/bin/env bash
# Installs one tool under .tools/NAME/bin, unless this version is there already.
# Usage: hack/tools.sh control-plane|helm|golangci-lint|prometheus|promtool|kind|controller-gen|client-gen|apidiff
set -euo pipefail

kubernetes=1.34
setup_envtest=v0.25.3
helm=4.2.0
golangci_lint=2.12.2
prometheus=2.34.0
kind=v0.30.0
controller_gen=v0.19.0
client_gen=v0.37.2
apidiff=v0.0.0-20261211212107-2c960c75c82f

name=${1:-}
dir=$(cd "$(dirname "$0")/.." && pwd)/.tools/$name

from_conda() {
  local conda
  conda=$(command -v micromamba || command -v conda) || return 1
  "$conda" create --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "$@" && return
  echo "conda-forge did not supply $*; trying Go instead." >&2
  rm -rf "$dir"
  return 1
}

from_go() {
  GOBIN=$dir/bin go install "$1"
}

from_setup_envtest() {
  local assets
  from_go "sigs.k8s.io/controller-runtime/tools/setup-envtest@$setup_envtest"
  assets=$("$dir/bin/setup-envtest" use "$kubernetes.x" --bin-dir "$dir" --print path)
  cp "$assets"/* "$dir/bin/"
  # It leaves its directory read-only, which would defeat `make clean`.
  chmod -R u+w "$dir"
  # The attach guard's tests need these too. Kubernetes builds them for Linux only.
  [[ $(go env GOOS) == linux ]] || return 0
  local program release
  release=$("$dir/bin/kube-apiserver" --version | cut -d ' ' -f 2)
  for program in kube-controller-manager kube-scheduler; do
    curl --fail --silent --show-error --location --output "$dir/bin/$program" "https://dl.k8s.io/release/$release/bin/linux/$(go env GOARCH)/$program"
    chmod +x "$dir/bin/$program"
  done
}

# conda-forge's Prometheus lacks promtool. With package lists of its own, apt needs no root.
promtool_from_debian() {
  command -v apt-get >/dev/null || return 1
  local apt=(apt-get -qq -o "Dir::State::Lists=$dir/lists" -o "Dir::Cache=$dir/cache" -o "APT::Sandbox::User=$(id -un)")
  mkdir -p "$dir"/{bin,cache,lists/partial}
  "${apt[@]}" update && (cd "$dir/cache" && "${apt[@]}" download prometheus) &&
    dpkg-deb --fsys-tarfile "$dir"/cache/prometheus_*.deb | tar -x -C "$dir/bin" --strip-components=3 ./usr/bin/promtool
}

from_prometheus_release() {
  local release
  release=prometheus-$prometheus.$(go env GOOS)-$(go env GOARCH)
  mkdir -p "$dir/bin"
  curl --fail --silent --show-error --location "https://github.com/prometheus/prometheus/releases/download/v$prometheus/$release.tar.gz" |
    tar -xz -C "$dir/bin" --strip-components=1 "$release/prometheus" "$release/promtool"
}

# begin ends the script if the given version is installed, and clears the way for it otherwise.
begin() {
  stamp=$dir/.version-$1
  [[ ! -e $stamp ]] || exit 0
  echo "Installing $name $1 into .tools/$name" >&2
  rm -rf "$dir"
  mkdir -p "$(dirname "$dir")"
}

case $name in
control-plane)
  [[ -z ${KUBEBUILDER_ASSETS:-} ]] || exit 0
  begin $kubernetes
  from_conda "kubernetes-server=$kubernetes" "kubernetes-client=$kubernetes" etcd || from_setup_envtest
  ;;
helm)
  begin $helm
  from_conda "kubernetes-helm=$helm" || from_go "helm.sh/helm/v4/cmd/helm@v$helm"
  ;;
golangci-lint)
  begin $golangci_lint
  from_conda "golangci-lint=$golangci_lint" ||
    from_go "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_lint"
  ;;
prometheus)
  begin $prometheus
  from_conda "prometheus=$prometheus" || from_prometheus_release
  ;;
promtool)
  begin any
  promtool_from_debian || from_prometheus_release
  ;;
kind)
  begin $kind
  from_go "sigs.k8s.io/kind@$kind"
  ;;
controller-gen)
  begin $controller_gen
  from_go "sigs.k8s.io/controller-tools/cmd/controller-gen@$controller_gen"
  ;;
client-gen)
  begin $client_gen
  from_go "k8s.io/code-generator/cmd/client-gen@$client_gen"
  ;;
apidiff)
  begin $apidiff
  from_go "golang.org/x/exp/cmd/apidiff@$apidiff"
  ;;
*)
  echo "usage: $0 control-plane|helm|golangci-lint|prometheus|promtool|kind|controller-gen|client-gen|apidiff" >&2
  exit 2
  ;;
esac
touch "$stamp"
