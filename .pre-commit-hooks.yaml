- id: patchq-check
  name: patchq check
  description: Finds missing, unlisted and malformed patch files, with no network.
  language: python
  # The command is in `args`, so that a workspace in a subfolder can put `-C DIR` before it.
  entry: patchq
  args: [check, --staged]
  pass_filenames: false
  always_run: true  # a deleted patch file is among no commit's file names
