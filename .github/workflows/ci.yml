name: CI
on: [push, pull_request]
permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 20 }
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
        shell: bash -el {0}
        env: { CHROMIUM: /usr/bin/google-chrome }

  # The suites that need no tmux, PostgreSQL or POSIX tool, and the hooks end to end through doctor.
  portable:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
        node: [20, 24]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults: { run: { shell: bash } }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: "${{ matrix.node }}" }
      - run: npm ci
      - run: node bin/leftoff setup
      - run: node bin/leftoff doctor | grep 'read it back'
        shell: bash -e {0}
      - run: npx vitest run test/handoff test/gauge test/saves test/redact test/capture
