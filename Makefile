# Where the image of make dist will be pushed, and the name that make image gives its own.
REPOSITORY ?= localhost/gce-reconciler
IMAGE ?= $(REPOSITORY):dev
# Extra arguments for go test, such as TESTFLAGS='-run Failover'.
TESTFLAGS ?=
FUZZTIME ?= 30s
# The last release, whose promises make check-compat holds this tree to.
RELEASE := 338a03c

# gRPC's debug pages use templates, which stop the linker from dropping unused
# methods. Without them the binary is little over half the size.
export GOFLAGS += -tags=grpcnotrace
# A release is built like this. Building everything else the same way compiles the dependencies once.
export GOFLAGS += -trimpath
export CGO_ENABLED := 0

# make lint runs the whole of go vet, and the part in go test costs minutes on a cold cache.
GO_TEST := go test -vet=off
REALISTIC_FLAG := $(if $(filter-out 0,$(REALISTIC)),-realistic)
E2E_TIMEOUT := $(if $(REALISTIC_FLAG),4h,20m)
GROUP_CLIENT := internal/kube/groupclient
HELM := .tools/helm/bin/helm
RENDER := { echo '\# Rendered from deploy/chart by `make manifest`.'; \
	$(HELM) template gce-reconciler deploy/chart --namespace kube-system; }

.PHONY: help build demo bench test test-unit test-e2e test-race soak chaos churn fuzz e2e-kubelet e2e-kind conformance lint generate manifest check-build check-manifest check-alerts check-compat dist image tools clean
.NOTPARALLEL:

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-16s%s\n", $$1, $$2 }' Makefile

build: ## Build the reconciler and the emulator into bin/.
	go build -o bin/ ./cmd/...

demo: tool-control-plane ## Run the demo. KEEP=1 leaves its cluster up for kubectl; REALISTIC=1 makes GCE slow.
	go build -o bin/ ./e2e/demo
	@bin/demo $(if $(filter-out 0,$(KEEP)),-keep) $(REALISTIC_FLAG) $(DEMOFLAGS)

bench: tool-control-plane ## Run the benchmarks. PEER=path runs another binary too; BENCHFLAGS=-h lists more.
	go build -o bin/ ./e2e/bench
	@bin/bench $(if $(PEER),-peer='$(PEER)') $(BENCHFLAGS)

test: test-unit test-e2e ## Run every test.

test-unit: ## Run the tests that need no control plane.
	$(GO_TEST) $(TESTFLAGS) $$(go list ./... | grep -v -e '/e2e$$' -e '/e2e/install$$' -e /e2e/chaos)

# The test cache cannot see the binaries that the suite builds, hence -count.
test-e2e: tool-control-plane tool-helm ## Run the binary against kube-apiserver, etcd and the emulator.
	$(GO_TEST) -count=1 -timeout=$(E2E_TIMEOUT) -v $(TESTFLAGS) ./e2e $(REALISTIC_FLAG)

# The simulation runs every controller, so it stands in for their own tests here.
test-race: CGO_ENABLED := 1
test-race: ## Run the concurrent packages under the race detector.
	$(GO_TEST) -race ./internal/testing/simulation -histories=40
	$(GO_TEST) -race ./pkg/gce ./pkg/gcecache ./internal/kube/runner ./internal/node/attachguard

soak: ## Run 10,000 simulated histories, and every refusal of every write of a load-balancer change.
	$(GO_TEST) -count=1 -timeout=3h ./internal/testing/simulation -histories=10000
	$(GO_TEST) -count=1 -timeout=1h ./pkg/controllers/loadbalancers -run 'EveryRefusal|RevertedOrDeleted' -stride=1

chaos: tool-control-plane ## Kill, freeze and cut off the leader of three replicas, and restart the API server.
	go build -o bin/ ./e2e/chaos
	@bin/chaos

churn: tool-control-plane ## Check that memory and goroutines stay flat for 30 minutes, after 30 of warm-up. DURATION=10m is shorter.
	go build -o bin/ ./e2e/chaos
	@bin/chaos -churn $(if $(DURATION),-duration='$(DURATION)')

# go test fuzzes one target at a time. Under make test, each runs only its seeds.
fuzz: ## Run each fuzz target in turn, for FUZZTIME.
	@grep -rEo --include='*_test.go' '^func Fuzz[A-Za-z0-9_]+' internal pkg | sort | while IFS=': ' read -r file _ target; do \
		echo "$$target"; \
		go test -run='^$$' -fuzz="^$$target\$$" -fuzztime=$(FUZZTIME) $(TESTFLAGS) "./$${file%/*}" || exit; \
	done

# KEEP=1 runs no test, but leaves the cluster up to be tried by hand.
INSTALL_TESTS = RELEASE=$(RELEASE) e2e/install/run.sh
INSTALL_FLAGS = $(if $(filter-out 0,$(KEEP)),-keep) $(if $(RUN),-test.run='$(RUN)')

e2e-kubelet: tool-control-plane tool-helm tool-node ## Install the release under two kubelets, and test it. Needs root. RUN=Upgrade picks tests.
	$(INSTALL_TESTS) namespaces $(INSTALL_FLAGS)

e2e-kind: tool-control-plane tool-kind tool-helm ## Run the same tests on kind. Needs Docker.
	$(INSTALL_TESTS) kind $(INSTALL_FLAGS)

# A variable that merely happens to be in the environment must not choose the project, or where tokens go.
given = $(if $(filter command line,$(origin $(1))),-$(2)="$$$(1)")
CONFORMANCE_FLAGS = $(call given,PROJECT,project) $(call given,ZONE,zone) $(call given,ONLY,only) \
	$(call given,CLEAN,clean) $(call given,API_ENDPOINT,api-endpoint)

conformance: ## Ask a scratch PROJECT what the emulator guesses. It costs money, and asks first.
	go build -o bin/ ./e2e/conformance
	@exec bin/conformance $(CONFORMANCE_FLAGS)

lint: tool-golangci-lint tool-actionlint check-manifest ## Run go vet, golangci-lint, actionlint, shellcheck and the chart's checks.
	go vet ./...
	.tools/golangci-lint/bin/golangci-lint run --allow-serial-runners ./...
	PATH='$(CURDIR)/.tools/actionlint/bin':"$$PATH" actionlint .github/workflows/*.yaml
	PATH='$(CURDIR)/.tools/actionlint/bin':"$$PATH" shellcheck --external-sources .ci/run $$(git ls-files '*.sh')

# There is one API group, so the clientset that would gather the groups' clients is dropped.
generate: tool-controller-gen tool-client-gen ## Generate deploy/crds, deep copies and a client from pkg/apis, and the IAM roles from pkg/gce.
	.tools/controller-gen/bin/controller-gen object crd paths=./pkg/apis/... output:crd:dir=deploy/crds
	.tools/client-gen/bin/client-gen --input-base="$$(go list -m)/pkg" --input=apis/v1alpha1 --fake-clientset=false \
		--output-dir=$(GROUP_CLIENT) --output-pkg="$$(go list -m)/$(GROUP_CLIENT)" --clientset-name=generated
	rm $(GROUP_CLIENT)/generated/clientset.go
	go run ./hack/iamroles

# A chart can read only its own files.
manifest: tool-helm ## Copy the CRDs and alerts into the chart, and render deploy/gce-reconciler.yaml from it.
	cp deploy/crds/*.yaml deploy/chart/crds/
	cp deploy/monitoring/alerts.yaml deploy/chart/files/
	$(RENDER) > .tools/manifest.yaml
	mv .tools/manifest.yaml deploy/gce-reconciler.yaml

check-build: ## Type-check every package.
	go build ./...

check-manifest: tool-helm ## Lint the chart, and check that its copies and the plain manifest are up to date.
	@diff -ru deploy/crds deploy/chart/crds && diff -u deploy/monitoring/alerts.yaml deploy/chart/files/alerts.yaml || \
		{ echo 'The chart has an old copy: run `make manifest`.'; exit 1; }
	$(HELM) lint --quiet --strict deploy/chart
	$(HELM) lint --quiet --strict deploy/chart --values deploy/chart/ci/every-value.yaml
	@$(RENDER) | diff -u deploy/gce-reconciler.yaml - || \
		{ echo 'deploy/gce-reconciler.yaml differs from the chart: run `make manifest`.'; exit 1; }

check-alerts: tool-promtool ## Test the alert rules.
	.tools/promtool/bin/promtool check rules deploy/monitoring/alerts.yaml
	.tools/promtool/bin/promtool test rules deploy/monitoring/alerts_test.yaml

# The metrics are read from docs/reference.md, so that must first agree with the code.
check-compat: tool-apidiff ## Check the Go API, flags, metrics, gce.conf keys and chart values against the last release.
	$(GO_TEST) ./internal/app -run '^TestReferenceIsUpToDate$$'
	go run ./hack/compat -release=$(RELEASE) -apidiff='$(CURDIR)/.tools/apidiff/bin/apidiff'

dist: ## Build the archives, image, chart and checksums of a release into dist/. PLATFORMS='linux/amd64' builds fewer.
	go run ./hack/dist -repository='$(REPOSITORY)' $(if $(PLATFORMS),-platforms='$(PLATFORMS)')

image: ## Build the image for this machine's architecture, and load it into Docker as IMAGE.
	go run ./hack/dist -image='$(IMAGE)' -output=bin/image.tar
	docker load --input bin/image.tar

tools: tool-control-plane tool-helm tool-golangci-lint tool-actionlint tool-prometheus tool-promtool tool-apidiff ## Install the tools into .tools/.

tool-%:
	@hack/tools.sh $*

clean: ## Remove bin/, dist/ and .tools/.
	rm -rf bin dist .tools
