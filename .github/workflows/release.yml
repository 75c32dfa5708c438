name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      # Without this the program needs the Visual C++ runtime, which a new Windows lacks.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install maturin==1.16.0
      - run: python tools/build-packages dist
      - name: Install the wheel, store a text and find it again
        env:
          SUMMA_DIR: ${{ runner.temp }}/archive
        run: |
          python -m pip install --no-index --find-links dist summa-lcm
          summa save LICENSE-MIT
          summa search merchantability | grep MERCHANTABILITY
          summa verify
      - if: runner.os != 'Windows'
        run: python tools/test-packages dist
      - name: Keep one copy of the npm launcher, which is the same everywhere
        if: matrix.runner != 'ubuntu-24.04'
        run: rm dist/summa-lcm-[0-9]*.tgz
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist

  # The packages are attached to a draft. Nothing goes to npm or PyPI.
  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- summa* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes -- summa* SHA256SUMS
