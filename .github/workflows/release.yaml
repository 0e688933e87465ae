name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
permissions:
  contents: read
jobs:
  test:
    uses: ./.github/workflows/ci.yaml
  publish:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write
      packages: write
    env:
      REGISTRY: ghcr.io
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # Go stamps the binary with the tag that it finds in the history.
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false # A release is built from nothing but its sources.
      - name: Build
        run: make dist tool-helm REPOSITORY="$REGISTRY/${GITHUB_REPOSITORY,,}"
      - name: Log in
        run: |
          skopeo login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<<"$GH_TOKEN"
          .tools/helm/bin/helm registry login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<<"$GH_TOKEN"
      # The files are named after the stamped version, so these steps fail if that is not the tag.
      - name: Push the image
        run: >-
          skopeo copy --all
          "oci-archive:dist/gce-reconciler_${GITHUB_REF_NAME}_oci.tar"
          "docker://$REGISTRY/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME"
      - name: Push the chart
        run: .tools/helm/bin/helm push "dist/gce-reconciler-${GITHUB_REF_NAME#v}.tgz" "oci://$REGISTRY/${GITHUB_REPOSITORY_OWNER,,}/charts"
      - name: Publish the archives and checksums
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes --prerelease="$PRERELEASE"
        env:
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
