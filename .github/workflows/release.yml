name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag is the version
        run: cargo pkgid --locked --package libenet-rs | grep "[#@]${GITHUB_REF_NAME#v}$"
      - run: make dist
      - run: ci/dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: target/dist

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - run: gh release create "$GITHUB_REF_NAME" ./* --verify-tag --notes "CHANGELOG.md says what changed."
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
