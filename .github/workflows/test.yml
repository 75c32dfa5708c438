name: test

on:
  push:
  pull_request:
  # New advisories come without a push.
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            target
          key: ${{ matrix.runner }}-${{ hashFiles('Cargo.lock') }}
      - run: cargo build --locked
      - name: Shorten an output with the installed hook, and read it back
        run: |
          export HOME="$RUNNER_TEMP/some one" USERPROFILE="$RUNNER_TEMP/some one"
          mkdir "$HOME"
          target/debug/summa connect claude-code --yes
          summa=$HOME/.claude/skills/summa/bin/summa
          seq -f 'line %g of the build' 2000 > output.txt
          jq --null-input --rawfile output output.txt --arg folder "$GITHUB_WORKSPACE" '{
            hook_event_name: "PostToolUse", session_id: "s", cwd: $folder, tool_name: "Bash", tool_use_id: "c",
            tool_input: {command: "make"}, tool_response: {stdout: $output, stderr: ""}
          }' | "$summa" hook claude-code > reply.json
          number=$(grep -o 'stored as doc_id=[0-9]*' reply.json | cut -d= -f2)
          "$summa" read "$number" --all | diff --strip-trailing-cr - output.txt
          "$summa" doctor
      - run: cargo test --locked --no-fail-fast

  advisories:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked cargo-audit
      - run: cargo audit
