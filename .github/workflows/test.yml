name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          # AppArmor blocks bubblewrap here, as on a desktop, so the tests run under Landlock.
          - { system: ubuntu-24.04, targets: "" }
          - { system: macos-15, targets: "" }
          # The other end-to-end tests need Unix.
          - { system: windows-2025, targets: --lib --bins --test portable }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes bubblewrap
      - if: runner.os == 'macOS'
        name: Install the GNU tools that the tests' scripts use
        run: |
          brew install coreutils gnu-sed
          for formula in coreutils gnu-sed; do
            echo "$(brew --prefix "$formula")/libexec/gnubin" >>"$GITHUB_PATH"
          done
      - run: cargo test --workspace --locked --no-fail-fast ${{ matrix.targets }}
