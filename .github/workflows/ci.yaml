name: CI
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The upgrade tests and make check-compat read the last release from the history.
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: bash .ci/run
        env:
          INSTALL_TEST: e2e-kind # These runners have Docker, and cgroup v2.
