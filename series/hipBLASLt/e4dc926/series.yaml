# TheRock's queue for its hipBLASLt pin of May 2025, by reference.
format: 1
base: {ref: e4dc926298211d32a71344a62dfe67288ef5fdf6, commit: e4dc926298211d32a71344a62dfe67288ef5fdf6}
patches:
  - name: find-library-in-posix-layout
    source:
      url: https://github.com/ROCm/TheRock.git
      commit: 00a462281ae19592b44122fa803892b8a2bb20d9
      path: patches/amd-mainline/hipBLASLt/0001-windows-Find-hipblaslt-library-with-posix-directory-.patch
    os: [windows]
