version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # Imports run one way. Each pkg is a prefix.
    depguard:
      rules:
        planner:
          files: ["**/internal/lb/model/**", "!$test"]
          deny:
            - pkg: github.com/gce-reconciler/gce-reconciler/pkg/gcecache
              desc: &planner The planner takes and returns values; its controller does the reading, writing and waiting.
            - pkg: github.com/gce-reconciler/gce-reconciler/pkg/controllers
              desc: *planner
            - pkg: github.com/gce-reconciler/gce-reconciler/internal/kube/runner
              desc: *planner
            - pkg: k8s.io/client-go
              desc: *planner
            - pkg: k8s.io/utils/clock
              desc: *planner
        compute:
          files: ["$all", "!$test", "!**/pkg/gce/**", "!**/e2e/**", "!**/internal/testing/**", "!**/internal/emulator/**"]
          deny:
            - pkg: google.golang.org/api
              desc: &compute Only pkg/gce calls Compute.
            - pkg: cloud.google.com/go/compute/apiv1
              desc: *compute
        emulator:
          files: ["**/internal/emulator/**", "**/cmd/gce-emulator/**"]
          list-mode: lax
          allow: [github.com/gce-reconciler/gce-reconciler/internal/emulator]
          deny:
            - pkg: github.com/gce-reconciler/gce-reconciler/
              desc: The emulator shares no code with the product, so that the two cannot share a mistake.
        product:
          files: ["$all", "!$test", "!**/cmd/gce-emulator/**", "!**/e2e/**", "!**/internal/testing/**", "!**/internal/emulator/**"]
          deny:
            - pkg: github.com/gce-reconciler/gce-reconciler/internal/emulator
              desc: &product The product knows nothing of its tests.
            - pkg: github.com/gce-reconciler/gce-reconciler/internal/testing
              desc: *product
            - pkg: github.com/gce-reconciler/gce-reconciler/internal/app/reference
              desc: *product
            - pkg: github.com/gce-reconciler/gce-reconciler/e2e
              desc: *product
        controllers:
          files: ["$all", "!$test", "!**/internal/app/*.go", "!**/internal/testing/**"]
          deny:
            - pkg: github.com/gce-reconciler/gce-reconciler/pkg/controllers/
              desc: Only internal/app imports a controller. Put what two of them share in internal.
        wiring:
          files: ["**/pkg/**", "**/internal/kube/**", "**/internal/lb/**", "**/internal/node/**", "!$test"]
          deny:
            - pkg: github.com/gce-reconciler/gce-reconciler/internal/app
              desc: &wiring The commands use the controllers and their libraries, and not the reverse.
            - pkg: github.com/gce-reconciler/gce-reconciler/internal/inspect
              desc: *wiring
        client:
          files: ["**/pkg/gce/**", "!$test"]
          deny:
            - pkg: github.com/gce-reconciler/gce-reconciler/pkg/gcecache
              desc: &client The client is below the cache and the controllers.
            - pkg: github.com/gce-reconciler/gce-reconciler/pkg/controllers
              desc: *client
        cache:
          files: ["**/pkg/gcecache/**", "!$test"]
          deny:
            - pkg: github.com/gce-reconciler/gce-reconciler/pkg/controllers
              desc: The cache is below the controllers.
    misspell:
      # Prose is British; identifiers follow the APIs that they name.
      mode: restricted
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/gce-reconciler/gce-reconciler
