# Everything needed to build gpuvet without root. The result runs on glibc 2.28 and later.
name: gpuvet
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc_linux-64
  - sysroot_linux-64=2.28
  - cmake
  - make
  - pkg-config
  - jansson
  - xxhash
  - elfutils
  - zlib
  - zstd
  - opencl-headers
  - check
