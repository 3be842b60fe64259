name: patchq status

on:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  PATCHQ_SOURCE: %SOURCE%
  PATCHQ_WORKSPACE: %WORKSPACE%

jobs:
  status:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
%INSTALL%
      - name: Keep the upstream clones
        uses: actions/cache@v6
        with:
          path: ~/.cache/patchq
          key: patchq-%WORKSPACE_ID%-${{ github.run_id }}
          restore-keys: patchq-%WORKSPACE_ID%-
      - name: Judge every series
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          # One upstream that is down fails the job, but only once both pages are written.
          patchq -C "$PATCHQ_WORKSPACE" status --format markdown >> "$GITHUB_STEP_SUMMARY" || failed=$?
          patchq -C "$PATCHQ_WORKSPACE" status --format html > "$RUNNER_TEMP/status.html" || failed=$?
          exit "${failed:-0}"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        with:
          name: patchq-status
          path: ${{ runner.temp }}/status.html
