#!/usr/bin/env bash
# Runs the e2e suite on a new kind cluster, with the reconciler and the emulator as Pods.
# Arguments go to go test.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
kind=$root/.tools/kind/bin/kind
cluster=gce-reconciler-e2e

make image IMAGE=localhost/gce-reconciler:dev
make image IMAGE=localhost/gce-emulator:dev IMAGE_COMMAND=gce-emulator

E2E_KIND_DIR=$(mktemp -d)
export E2E_KIND_DIR KUBECONFIG=$E2E_KIND_DIR/kubeconfig
trap '"$kind" delete cluster --name $cluster; rm -rf "$E2E_KIND_DIR"' EXIT
cp e2e/harness/audit-policy.yaml "$E2E_KIND_DIR"
# The API server would create it for root alone to read.
install -m 666 /dev/null "$E2E_KIND_DIR/audit.log"

(cd "$E2E_KIND_DIR" && "$kind" create cluster --config "$root/e2e/kind/cluster.yaml")
"$kind" load docker-image --name $cluster localhost/gce-reconciler:dev localhost/gce-emulator:dev
go test -count=1 -timeout=30m -v "$@" ./e2e
