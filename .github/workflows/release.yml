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
        include:
          - { runner: ubuntu-24.04, name: linux-x86_64 }
          - { runner: ubuntu-24.04-arm, name: linux-aarch64 }
          - { runner: macos-latest, name: macos-aarch64 }
          - { runner: windows-latest, name: windows-x86_64, ending: .exe }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      PACKAGE: summa-${{ matrix.name }}
      PROGRAM: summa${{ matrix.ending }}
    steps:
      - uses: actions/checkout@v4
      - name: Build
        run: |
          mkdir "$PACKAGE"
          if [ "$RUNNER_OS" = Linux ]; then
            built=$(tools/build-static)
          else
            cargo build --locked --release
            built=target/release/$PROGRAM
          fi
          cp "$built" "$PACKAGE/$PROGRAM"
          cp README.md LICENSE-* "$PACKAGE"
      - name: Store a text and find it again
        env:
          SUMMA_DIR: ${{ runner.temp }}/archive
        run: |
          "$PACKAGE/$PROGRAM" save LICENSE-MIT
          "$PACKAGE/$PROGRAM" search merchantability | grep MERCHANTABILITY
          "$PACKAGE/$PROGRAM" verify
      - run: tar -czf "$PACKAGE.tar.gz" "$PACKAGE"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.PACKAGE }}
          path: ${{ env.PACKAGE }}.tar.gz

  publish:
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
          sha256sum -- *.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes -- *.tar.gz SHA256SUMS
