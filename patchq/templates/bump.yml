name: patchq bump

# Needs "Allow GitHub Actions to create and approve pull requests", under Settings > Actions > General.
# In a public repository, GitHub turns the schedule off after 60 days with no activity.
on:
  schedule:
    - cron: "41 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-%WORKSPACE_ID%-${{ github.ref }}

env:
  PATCHQ_SOURCE: %SOURCE%
  PATCHQ_WORKSPACE: %WORKSPACE%

jobs:
  # Generators and tests are upstream's code, so this job has no token that can write.
  bump:
    runs-on: ubuntu-latest
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
%INSTALL%
      - name: Restore the upstream clones
        uses: actions/cache/restore@v6
        with:
          path: ~/.cache/patchq
          key: patchq-%WORKSPACE_ID%-${{ github.run_id }}
          restore-keys: patchq-%WORKSPACE_ID%-
      - name: Bump and test
        run: |
          patchq -C "$PATCHQ_WORKSPACE" bump --test --run-stages --format markdown \
            --save-proposal "$RUNNER_TEMP/proposal.json" >> "$GITHUB_STEP_SUMMARY" || code=$?
          # A bump that needs a person goes on, to become a draft.
          [ "${code:-0}" -le 1 ] && [ -f "$RUNNER_TEMP/proposal.json" ]
      - uses: actions/upload-artifact@v7
        with:
          name: patchq-proposal
          path: ${{ runner.temp }}/proposal.json

  # This job runs patchq alone, and restores no cache.
  propose:
    needs: bump
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
%INSTALL%
      - uses: actions/download-artifact@v8
        with:
          name: patchq-proposal
          path: ${{ runner.temp }}/patchq-proposal
      - name: Open or update the pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: patchq -C "$PATCHQ_WORKSPACE" bump --pr --proposal "$RUNNER_TEMP/patchq-proposal/proposal.json"
