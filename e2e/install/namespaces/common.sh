# shellcheck shell=bash
# What the scripts of this directory share.
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$here/../../.." && pwd)
debian=$root/.tools/node/debian
export PATH=${KUBEBUILDER_ASSETS:-$root/.tools/control-plane/bin}:$debian/usr/bin:$debian/usr/sbin:$PATH

# The Nodes have kind's names. Their addresses exist only in our own network namespaces.
export nodes=(gce-reconciler-e2e-control-plane gce-reconciler-e2e-worker) gateway=172.30.0.254
node_number() { [[ $1 == "${nodes[0]}" ]] && echo 1 || echo 2; }
node_ip() { echo "172.30.0.$(node_number "$1")"; }

# only_in_namespace stops a script that would change the host if somebody ran it by hand.
only_in_namespace() {
  (($$ == 1)) && [[ -n ${E2E_DIR:-} ]] && return
  echo "$0 is a part of \"make e2e-kubelet\", and cannot be run by itself." >&2
  exit 1
}

# start runs a program in the background, with a log of its own.
start() {
  local log=$E2E_DIR/logs/$1.log
  shift
  "$@" >"$log" 2>&1 &
}

# await repeats a command until it passes, for at most two minutes.
await() {
  local what=$1 deadline=$((SECONDS + 120))
  shift
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS > deadline)); then
      echo "Gave up waiting for $what." >&2
      return 1
    fi
    sleep 0.2
  done
}

# hierarchies prints the mount point and the options of each cgroup v1 hierarchy.
hierarchies() {
  findmnt --noheadings --raw --types cgroup --output TARGET,FS-OPTIONS
}
