name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # Debian, as root: .ci/run installs Chromium, LaTeX and Slurm from its packages.
    container:
      image: python:3.11-bookworm
      options: --init
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run
      - if: always()
        run: cat results/runs/gate-*/check.md >> "$GITHUB_STEP_SUMMARY" || true
