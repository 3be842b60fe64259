# rocm_sdk_builder's queue for ROCm 6.1.2, by reference.
format: 1
base: {ref: rocm-6.1.2, commit: bd953f0e94a7a72b93e720cc612f95a9c84a39b7}
patches:
  - name: optional-kdb-files
    source:
      url: https://github.com/lamikr/rocm_sdk_builder.git
      commit: a8d8dc06ba90b5128a33c3d9cc2795a8e228ba10
      path: patches/rocm-6.1.2/MIOpen/0001-Do-not-fail-on-install-for-missing-kdb.bz2-file.patch
  - name: find-roctx64
    source:
      url: https://github.com/lamikr/rocm_sdk_builder.git
      commit: a8d8dc06ba90b5128a33c3d9cc2795a8e228ba10
      path: patches/rocm-6.1.2/MIOpen/0002-fix-libroctx64.so-linking-error.patch
    os: [linux]
  # It also changes the gfx110X lists, and support-gfx115x builds on its lines.
  - name: support-gfx101x-gfx103x
    source:
      url: https://github.com/lamikr/rocm_sdk_builder.git
      commit: a8d8dc06ba90b5128a33c3d9cc2795a8e228ba10
      path: patches/rocm-6.1.2/MIOpen/0003-gfx1010-11-12-31-32-35-36-support.patch
    arch: [gfx101X, gfx103X, gfx110X, gfx115X]
  # Converts a CRLF file that support-gfx115x edits.
  - name: forward-inference-to-lf
    source:
      url: https://github.com/lamikr/rocm_sdk_builder.git
      commit: a8d8dc06ba90b5128a33c3d9cc2795a8e228ba10
      path: patches/rocm-6.1.2/MIOpen/0004-dos2unix-fix-to-help-applying-patches.patch
    arch: [gfx115X]
  - name: support-gfx115x
    source:
      url: https://github.com/lamikr/rocm_sdk_builder.git
      commit: a8d8dc06ba90b5128a33c3d9cc2795a8e228ba10
      path: patches/rocm-6.1.2/MIOpen/0005-add-gfx1150-51-strixpoint-strixhalo-support.patch
    arch: [gfx115X]
  - name: no-fp16-winograd-on-gfx11
    source:
      url: https://github.com/lamikr/rocm_sdk_builder.git
      commit: a8d8dc06ba90b5128a33c3d9cc2795a8e228ba10
      path: patches/rocm-6.1.2/MIOpen/0006-fix-fp16-half-invalid-instruction-error.patch
    arch: [gfx110X, gfx115X]
