#!/usr/bin/env bash
# Installs one tool under .tools/NAME/bin, unless this version is there already.
# Usage: hack/tools.sh NAME, where NAME is one of the cases at the end.
set -euo pipefail

kubernetes=1.34
setup_envtest=v0.25.3
helm=4.2.0
golangci_lint=2.12.2
prometheus=2.34.0
actionlint=1.7.12
controller_gen=v0.19.0
client_gen=v0.37.2
apidiff=v0.0.0-20261211212107-2c960c75c82f

name=${1:-}
root=$(cd "$(dirname "$0")/.." && pwd)
dir=$root/.tools/$name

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

# Unpacks packages under $dir/debian. With package lists of its own, apt needs no root.
from_debian() {
  command -v apt-get >/dev/null || return 1
  local package apt=(apt-get -qq -o "Dir::State::Lists=$dir/lists" -o "Dir::Cache=$dir/cache" -o "APT::Sandbox::User=$(id -un)")
  mkdir -p "$dir"/{bin,cache,lists/partial}
  "${apt[@]}" update && (cd "$dir/cache" && "${apt[@]}" download "$@") || return
  for package in "$dir"/cache/*.deb; do
    dpkg-deb --extract "$package" "$dir/debian" || return
  done
  rm -rf "$dir"/{cache,lists}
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
  # conda-forge's Prometheus lacks promtool.
  { from_debian prometheus && mv "$dir/debian/usr/bin/promtool" "$dir/bin/"; } || from_prometheus_release
  ;;
node)
  begin any
  from_debian containerd runc libseccomp2 nftables libnftables1 libnftnl11 libmnl0 libxtables12 libjansson4 libedit2 ||
    { echo "containerd, runc and nftables come from Debian's packages, which apt-get could not supply." >&2; exit 1; }
  ;;
kind)
  # A test checks kind's configuration against the types of the version in go.mod.
  kind=$(cd "$root" && go list -m -f '{{.Version}}' sigs.k8s.io/kind)
  begin "$kind"
  from_go "sigs.k8s.io/kind@$kind"
  ;;
actionlint)
  begin $actionlint
  # Without conda-forge, make lint takes shellcheck from PATH.
  from_conda "actionlint=$actionlint" shellcheck || from_go "github.com/rhysd/actionlint/cmd/actionlint@v$actionlint"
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
  echo "$0 does not know the tool \"$name\"." >&2
  exit 2
  ;;
esac
touch "$stamp"
