# The upstreams of the shipped series. See docs/shipped-series.md.
format: 1

# TheRock's build families. A name such as gfx90a-dcgpu or gfx120X-all needs no entry.
families:
  gfx90X-dcgpu: [gfx906, gfx908, gfx90a]
  gfx90X-dgpu: [gfx906]
  gfx94X-dcgpu: [gfx942]
  gfx101X-dgpu: [gfx1010, gfx1011, gfx1012]
  gfx103X-dgpu: [gfx1030, gfx1031, gfx1032, gfx1034]
  gfx103X-igpu: [gfx1033, gfx1035, gfx1036]
  gfx110X-dgpu: [gfx1100, gfx1101, gfx1102]
  gfx110X-igpu: [gfx1103]
  gfx115X-igpu: [gfx1150, gfx1151, gfx1152, gfx1153]
  igpu-all: [gfx90c, gfx1033, gfx1035, gfx1036, gfx1103, gfx1150, gfx1151, gfx1152, gfx1153]

projects:
  pytorch:
    url: https://github.com/pytorch/pytorch.git
    branch: main
    stages:
      hipified: [python, tools/amd_build/build_amd.py]
    watch: [".ci/docker/**", "cmake/External/**", "tools/amd_build/**", .gitmodules, requirements.txt]

  hipBLASLt:
    url: https://github.com/ROCm/hipBLASLt.git
    branch: develop
    moved_to: {url: https://github.com/ROCm/rocm-libraries.git, branch: develop, subdir: projects/hipblaslt}
    watch: ["deps/**", install.sh, tensilelite/requirements.txt]

  MIOpen:
    url: https://github.com/ROCm/MIOpen.git
    branch: develop
    moved_to: {url: https://github.com/ROCm/rocm-libraries.git, branch: develop, subdir: projects/miopen}
    watch: [.gitmodules, install_deps.cmake, requirements.txt]

  aotriton:
    url: https://github.com/ROCm/aotriton.git
    branch: main
    watch: [.gitmodules, "third_party/**", requirements.txt]
