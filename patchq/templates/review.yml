name: patchq review

# Safe for pull requests from forks: the token only reads, no secret is used, and no stage runs.
on: pull_request

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-%WORKSPACE_ID%-${{ github.ref }}
  cancel-in-progress: true

env:
  PATCHQ_SOURCE: %SOURCE%
  PATCHQ_WORKSPACE: %WORKSPACE%

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2  # HEAD is the pull request merged, and HEAD^1 the branch that it goes into
          persist-credentials: false
%INSTALL%
      - name: Restore the upstream clones
        uses: actions/cache/restore@v6
        with:
          path: ~/.cache/patchq
          key: patchq-%WORKSPACE_ID%-${{ github.run_id }}
          restore-keys: patchq-%WORKSPACE_ID%-
      - name: Check the series
        run: patchq -C "$PATCHQ_WORKSPACE" check --since 'HEAD^1'
      - name: Review the change
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: |
          patchq -C "$PATCHQ_WORKSPACE" diff 'HEAD^1' HEAD --format markdown >> "$GITHUB_STEP_SUMMARY"
          patchq -C "$PATCHQ_WORKSPACE" diff 'HEAD^1' HEAD --format html > "$RUNNER_TEMP/review.html"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        with:
          name: patchq-review
          path: ${{ runner.temp }}/review.html
