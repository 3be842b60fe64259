# TheRock's queue for PyTorch 2.7, by reference.
format: 1
base: {ref: v2.7.0, commit: 134179474539648ba7dee1317959529fbd0e7f89}
patches:
  - name: no-hipsparse-or-ck-on-windows
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/base/0001-Disable-hipSPARSE-and-CK-declarations-and-remove-ref.patch
    os: [windows]
    upstream: {pr: https://github.com/pytorch/pytorch/pull/149195}
  - name: no-host-side-warpsize
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/base/0002-Backport-Remove-use-of-warpsize-on-host-side-compila.patch
    upstream: {commit: 04bd7e6850e8efec77994963ffee87549555b9c3}
  - name: ck-buffer-resource-gfx115x
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/third_party/composable_kernel/base/0001-ck.hpp-define-CK_BUFFER_RESOURCE_3RD_DWORD-for-gfx11.patch
    arch: [gfx115X]
    submodule: third_party/composable_kernel
  - name: loadhip-from-prefix-path
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/hipified/0001-Rework-LoadHIP.cmake-to-be-based-purely-on-CMAKE_PRE.patch
    stage: hipified
  - name: generate-ck-config
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/hipified/0002-Generate-composable_kernel-ck-config.h-as-part-of-ma.patch
    stage: hipified
  - name: disable-roctx
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/hipified/0003-TEMPORARY-Manually-disable-roctx-until-compatibility.patch
    stage: hipified
    upstream: {local_only: a stopgap until roctx works with rocprofv3}
  - name: hipblaslt-backend-gfx115x
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/hipified/0004-enable-hipBLASLt-for-gfx-1102-1150-1151-1201.patch
    arch: [gfx115X]
    stage: hipified
  - name: hipblaslt-blas-gfx115x
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/hipified/0005-Add-gfx1150-gfx1151-to-hipblaslt-support-list-in-Bla.patch
    arch: [gfx115X]
    stage: hipified
  # No `arch`: it also changes how aotriton is configured for every other target.
  - name: aotriton-gfx1151
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/hipified/0006-Support-gfx1151-in-aotriton.patch
    stage: hipified
    upstream: {local_only: builds aotriton from a personal fork}
  - name: link-hsa-runtime
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/hipified/0007-link-correct-version-of-hsa-runtime-with-c10_hip.patch
    os: [linux]
    stage: hipified
  - name: clang-version-check
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/hipified/0008-rocm-clang-version-check-fix.patch
    stage: hipified
  - name: extensions-on-windows
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/hipified/0009-Enable-torchvision-build-with-ROCm-on-Windows-147382.patch
    os: [windows]
    stage: hipified
    upstream: {pr: https://github.com/pytorch/pytorch/pull/147382}
  - name: aotriton-sources-on-windows
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/hipified/0010-Include-AOTriton-dependent-sources-in-Windows-build-.patch
    os: [windows]
    stage: hipified
    upstream: {pr: https://github.com/pytorch/pytorch/pull/150521}
  - name: caffe2-hip-tests-on-windows
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/hipified/0011-Fix-HIP-Caffe2-Tests-152014.patch
    os: [windows]
    stage: hipified
    upstream: {pr: https://github.com/pytorch/pytorch/pull/152014}
  - name: hipcc-flags-on-windows
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/hipified/0012-ROCm-Windows-Run-hipcc-with-compatibility-flags.-153.patch
    os: [windows]
    stage: hipified
    upstream: {pr: https://github.com/pytorch/pytorch/pull/153986}
  - name: builtin-clz-on-windows
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/hipified/0013-Patch-ifdef-for-__builtin_clz-on-Windows.patch
    os: [windows]
    stage: hipified
  - name: use-rocm-on-windows
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/hipified/0014-Enable-USE_ROCM-disable-USE_RCCL-on-Windows.patch
    os: [windows]
    stage: hipified
  - name: preload-rocm-sdk
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/hipified/0015-Preload-rocm-sdk-binaries-if-available.patch
    stage: hipified
  - name: preload-before-dlls
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/pytorch/hipified/0016-Move-rocm_sdk-preload-ahead-of-DLL-loading-add-amd_c.patch
    stage: hipified
  - name: fbgemm-gcc14-uninitialized
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/third_party/fbgemm/hipified/0001-UtilsAvx512.cpp-fix-r-may-be-used-uninitialized-for-.patch
    os: [linux]
    stage: hipified
    submodule: third_party/fbgemm
  - name: fbgemm-clang-cl-constexpr
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 07fdf59df7ec7db6c0c653ff0bb80b17f32212ee
      path: external-builds/pytorch/patches/pytorch/v2.7.0/third_party/fbgemm/hipified/0002-Trim-constexpr-from-isA-to-improve-Windows-clang-cl-.patch
    os: [windows]
    stage: hipified
    submodule: third_party/fbgemm
    upstream: {pr: https://github.com/pytorch/FBGEMM/pull/4119}
