#!/usr/bin/env bash
# Runs a command beside a new kind cluster. ../run.sh says what the cluster must be like.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
kind=$here/../../../.tools/kind/bin/kind

if [[ $1 == --check ]]; then
  docker info >/dev/null 2>&1 && exit
  echo "kind needs a Docker engine, and \"docker info\" reaches none." >&2
  exit 1
fi

export KIND_CLUSTER_NAME=gce-reconciler-e2e KUBECONFIG=$E2E_DIR/kubeconfig
if "$kind" get clusters | grep -qx $KIND_CLUSTER_NAME; then
  echo "The cluster $KIND_CLUSTER_NAME exists already. Delete it, or end the run that uses it." >&2
  exit 1
fi
trap '"$kind" delete cluster' EXIT
"$kind" create cluster --config "$here/cluster.yaml"
for image in "$E2E_DIR"/images/*.tar; do
  "$kind" load image-archive "$image"
done
"$@" || { "$kind" export logs; exit 1; }
