#!/usr/bin/env bash
# Runs a command beside a new cluster that lives in private Linux namespaces, with no container
# engine. ../run.sh says what the cluster must be like. This script is the part that the host sees.
set -euo pipefail
# shellcheck source=e2e/install/namespaces/common.sh
source "$(dirname "$0")/common.sh"
private=(unshare --net --mount --uts --ipc --pid --fork --kill-child --mount-proc)

cannot() {
  echo "Kubelets cannot run here: $1. \"make e2e-kind\" runs the same tests on Docker." >&2
  exit 1
}

if [[ $1 == --check ]]; then
  [[ $(uname) == Linux ]] || cannot "they need Linux"
  ((EUID == 0)) || cannot "they need root"
  for program in ip findmnt unshare etcd kube{adm,ctl,let,-apiserver,-controller-manager,-proxy,-scheduler} containerd runc nft; do
    command -v "$program" >/dev/null || cannot "there is no $program"
  done
  [[ $(hierarchies) == *memory* ]] || cannot "this runner knows only cgroup v1, and the host has cgroup v2"
  for dir in "$root" "${TMPDIR:-/tmp}"; do
    [[ ! $dir/ =~ ^/(run|var/lib|var/log)/ ]] || cannot "the Nodes' own directories would hide $dir"
  done
  "${private[@]}" --cgroup true || cannot "the kernel refuses new namespaces"
  exit
fi

# Each Node gets a cgroup below ours in every hierarchy, so our own limits hold for the Pods too.
cgroups=()
while read -r mount options; do
  own=$(awk -F : -v options=",$options," '$2 && index(options, "," $2 ",") { print $3 }' /proc/self/cgroup)
  cgroups+=("$mount${own%/}/gce-reconciler-e2e-$$")
done < <(hierarchies)

# Namespaces end with their processes. Cgroups do not, and cannot be removed until those have ended.
clean_up() {
  local status=$?
  trap '' INT TERM HUP
  jobs -p | xargs -r kill -KILL 2>/dev/null || true
  await "the cgroups to empty" remove_cgroups
  if ((status != 0 && status < 128)); then
    echo "The logs of the cluster's programs are in $(keep_logs)." >&2
  fi
}
remove_cgroups() {
  local cgroup
  for cgroup in "${cgroups[@]}"; do
    [[ ! -e $cgroup ]] || find "$cgroup" -type d -delete || return
  done
}
keep_logs() {
  local kept
  kept=$(mktemp -d -t gce-reconciler-logs-XXXXXX)
  cp "$E2E_DIR"/logs/* "$kept" && echo "$kept"
}
trap clean_up EXIT
trap 'exit 130' INT TERM HUP

mkdir "$E2E_DIR/logs"
for cgroup in "${cgroups[@]}"; do
  for dir in "$cgroup" "${nodes[@]/#/$cgroup/}"; do
    mkdir "$dir"
    # A new cpuset has no CPUs and no memory, so it takes no process.
    [[ ! -e $dir/cpuset.cpus ]] || cp "$dir"/../cpuset.{cpus,mems} "$dir"
  done
done
printf '%s\n' "${cgroups[@]}" >"$E2E_DIR/cgroups"

# In the background, so that a signal is handled at once.
(
  export E2E_ENTER="nsenter --net=/proc/$BASHPID/ns/net"
  exec "${private[@]}" "$here/network.sh" "$@"
) &
wait $!
