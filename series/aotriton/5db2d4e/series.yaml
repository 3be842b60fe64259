# The head of aotriton's pull request 91, on the commit that it was written for.
format: 1
base: {ref: 5db2d4ee5444f37aa36cde3500cfa97d6b82f5b8, commit: 5db2d4ee5444f37aa36cde3500cfa97d6b82f5b8}
patches:
  - name: support-gfx1151
    source:
      url: https://github.com/ROCm/aotriton.git
      commit: efedd30de610a4ceb85041e21287f530e6dc94e3
    arch: [gfx1151]
    upstream: {pr: https://github.com/ROCm/aotriton/pull/91}
