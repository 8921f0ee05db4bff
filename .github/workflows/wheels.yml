# Builds a wheel for each system, and tests it on a fresh machine that has neither the toolchain nor conda.
name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/wheel
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist
          if-no-files-found: error

  macos:
    runs-on: macos-15
    env:
      # Homebrew builds its libraries for the version of macOS that it runs on.
      MACOSX_DEPLOYMENT_TARGET: "15.0"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: brew install llvm@22 zstd
      - run: pip install 'maturin>=1.9.4,<2' delocate
      - name: Build the wheel, and add the libraries that LLVM needs
        run: |
          LLVM_SYS_221_PREFIX=$(brew --prefix llvm@22) maturin build --release --locked --auditwheel skip --out built
          delocate-wheel --wheel-dir dist built/*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: macos-15
          path: dist
          if-no-files-found: error

  windows:
    runs-on: windows-2022
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: llvm
          create-args: --channel conda-forge llvmdev=22 zlib zstd libxml2-devel
      - run: pip install 'maturin>=1.9.4,<2' delvewheel
      - name: Build the wheel, and add the libraries that LLVM needs
        run: |
          llvm=$(cygpath --mixed "$MAMBA_ROOT_PREFIX")/envs/llvm/Library
          PATH=$PATH:$(cygpath "$llvm")/bin
          LLVM_SYS_221_PREFIX=$llvm maturin build --release --locked --auditwheel skip --out built
          delvewheel repair --add-path "$llvm/bin" --wheel-dir dist built/*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: windows-2022
          path: dist
          if-no-files-found: error

  test:
    needs: [linux, macos, windows]
    # One system's failure to build should not hide the results of the others.
    if: ${{ !cancelled() }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2022]
        python: ["3.10", "3.13"]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist
      - run: pip install dist/*.whl matplotlib pyarrow pytest scipy
      - run: python scripts/check-install
      - run: pytest python/tests/package/test_{runs,sweeps,fitting,sampling}.py
