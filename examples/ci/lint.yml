# A GitHub Actions workflow for the repository that holds a cluster's files. Save it as .github/workflows/lint.yml.
# Findings appear on the changed lines of a pull request. Lint is offline: it needs no keys and contacts no host.
name: lint
on: [push, pull_request]
permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4

      # Set these repository variables to your copy of Torsion, and to the commit that the cluster runs.
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.TORSION_REPOSITORY }}
          ref: ${{ vars.TORSION_REF }}
          path: .torsion
      - uses: actions/setup-go@v5
        with:
          go-version-file: .torsion/go.mod
          cache-dependency-path: .torsion/go.sum
      - run: make -C .torsion build

      # -c names the folder of the .cue files. --strict fails on warnings too.
      - run: .torsion/bin/torsion lint -c . --strict --format github
