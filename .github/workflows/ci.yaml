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
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: bash .ci/run

  # The job above skips this test, because the runner's user is not root.
  real-kubelets:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    container:
      # The nodes are configured for the containerd of Debian 12.
      image: golang:1.26-bookworm
      options: --privileged
    env:
      # Git refuses a checkout that belongs to another user.
      GOFLAGS: -buildvcs=false
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Run pods on real kubelets, and fail if the test skips
        shell: bash
        run: |
          source .ci/tools.sh
          install_tools
          go -C e2e test -count=1 -v -run OnRealKubelets . | tee "$RUNNER_TEMP/log"
          grep -q '^--- PASS' "$RUNNER_TEMP/log"

  autoscalers:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        autoscaler: [v1.34.5, v1.35.2, v1.36.1]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Take the autoscaler out of its official image
        env:
          IMAGE: registry.k8s.io/autoscaling/cluster-autoscaler:${{ matrix.autoscaler }}
        run: |
          container=$(docker create "$IMAGE")
          docker cp "$container:/cluster-autoscaler" "$RUNNER_TEMP/cluster-autoscaler"
      - name: Run the e2e suite under it
        env:
          E2E_AUTOSCALER: ${{ runner.temp }}/cluster-autoscaler
        run: |
          source .ci/tools.sh
          install_tools
          go -C e2e test -count=1 -parallel=10 -timeout=75m ./...

  images:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build both images and run what is in them
        run: |
          for target in plain drop-in; do
            docker build --target "$target" --build-arg VERSION=ci --tag "$target" .
            docker run --rm --read-only --entrypoint hcloud-autoscaler "$target" version | grep -w ci
          done
