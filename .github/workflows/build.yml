name: build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  archives:
    name: ${{ matrix.platform }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x86_64, runner: ubuntu-24.04 }
          - { platform: linux-aarch64, runner: ubuntu-24.04-arm }
          - { platform: osx-aarch64, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      # The standalone archive inherits this JDK's needs, and a distribution's JDK needs that distribution's glibc.
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "17"
          cache: maven
      # The libtorch on Maven Central comes without the notices that must travel with it.
      - name: Fetch PyTorch's licence
        uses: actions/checkout@v4
        with:
          repository: pytorch/pytorch
          ref: v2.7.1
          path: target/licenses/pytorch
          sparse-checkout-cone-mode: false
          sparse-checkout: |
            /LICENSE
            /NOTICE
      - name: Test, and build the archives and the wheel
        run: mvn --batch-mode --no-transfer-progress -Pruntime verify
      - name: Try them, and run the Python tests
        run: scripts/install-check target/dist/*.tar.gz target/dist/*.whl
      - name: Write checksums
        working-directory: target/dist
        run: shasum -a 256 -- *.tar.gz *.whl >"$PLATFORM.sha256"
        env:
          PLATFORM: ${{ matrix.platform }}
      - uses: actions/upload-artifact@v4
        with:
          name: zdoctor-${{ matrix.platform }}
          path: target/dist/
          compression-level: 0
          if-no-files-found: error

  python:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - run: pipx install 'ruff==0.16.*' && pipx install 'mypy==2.3.*' && scripts/lint-python

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/check
        with:
          paths: testdata/z3-llama
          junit: report.xml
      - run: grep '<testsuite' report.xml
