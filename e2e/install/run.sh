#!/usr/bin/env bash
# Builds a release, makes a cluster of two real kubelets, and runs this directory's tests on it.
# Usage: e2e/install/run.sh namespaces|kind [FLAGS OF THE TEST BINARY]
#
# The first argument names the directory whose cluster.sh makes the cluster. That script is all
# that differs. It is given a command, and runs it with these things in place:
#   - $E2E_DIR/kubeconfig is an administrator's.
#   - Both Nodes are uninitialised and have a network plugin's taint, but no network plugin runs.
#   - kube-proxy runs on both.
#   - Both have every image in $E2E_DIR/images.
set -euo pipefail
cd "$(dirname "$0")/../.."
cluster=$PWD/e2e/install/$1/cluster.sh
shift
"$cluster" --check

E2E_DIR=$(mktemp -d -t gce-reconciler-install-XXXXXX)
export E2E_DIR
trap 'rm -rf "$E2E_DIR"' EXIT
mkdir "$E2E_DIR"/{images,last-release}

image() {
  local name=$1
  shift
  go run ./hack/dist -image="localhost/$name:e2e" -output="$E2E_DIR/images/$name.tar" "$@"
}

make dist PLATFORMS="linux/$(go env GOARCH)" REPOSITORY=localhost/gce-reconciler
cp dist/*_oci.tar "$E2E_DIR/images/"
cp dist/*.tgz "$E2E_DIR/chart.tgz"
git archive "${RELEASE:?run this through make}" | tar -x -C "$E2E_DIR/last-release"
image last-release -source="$E2E_DIR/last-release/cmd/reconciler"
image gce-emulator -source=cmd/gce-emulator
image freeze -source=e2e/install/freeze
image pause -source=e2e/install/namespaces/pause
go test -vet=off -c -o "$E2E_DIR/install.test" ./e2e/install

"$cluster" env TMPDIR="$E2E_DIR" "$E2E_DIR/install.test" -test.v -test.timeout=20m "$@"
