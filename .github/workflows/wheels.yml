name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build-linux:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup update --no-self-update stable && rustup target add aarch64-unknown-linux-gnu
      - run: pip install "maturin[zig]" uv
      - run: .ci/wheels
      - run: sudo apt-get update && sudo apt-get install -y qemu-user
      - run: .ci/check-wheels "$(command -v python)"
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test -f "dist/canopies-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v6
        with:
          name: dist-linux
          path: dist

  build-other:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15, target: x86_64-apple-darwin }
          - { os: windows-2022, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup update --no-self-update stable && rustup target add ${{ matrix.target }}
      - run: pip install maturin
      - run: maturin build --release --target ${{ matrix.target }} --out dist
      - uses: actions/upload-artifact@v6
        with:
          name: dist-${{ matrix.target }}
          path: dist

  test:
    needs: [build-linux, build-other]
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2022]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v7
        with:
          pattern: dist-*
          path: dist
          merge-multiple: true
      - name: Install this platform's wheel, then its extras and the test tools
        run: |
          python -m pip install --upgrade pip
          python -m pip install --no-index --no-deps --only-binary :all: --find-links dist canopies
          python -m pip install "canopies[scipy,sklearn,plot,cli,dask]" --group test
      - run: python -m pytest

  test-rust:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2022]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - run: rustup update --no-self-update stable
      - run: cargo test --locked --profile quick --lib

  publish:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: [test, test-rust]
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write # PyPI's trusted publishing, which needs no stored token.
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: dist-*
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
