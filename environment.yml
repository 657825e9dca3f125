# What ./dev installs into .env. It adds CUDA's packages when no CUDA Toolkit 13 is installed, and clang-tools to lint.
name: ingot
channels: [conda-forge, nodefaults]
dependencies:
  # Building
  - gxx_linux-64=14.4.0
  - sysroot_linux-64=2.34
  - lld=21.1.8
  - cmake=4.4.4
  - ninja=1.13.2
  - ccache=4.14
  - pip=26.2.1
  - scikit-build-core=1.1.1
  # Libraries
  - llvmdev=21.1.8
  - cli11=2.7.2
  - dlpack=1.3
  - fftw=3.3.11
  - fmt=12.2.0
  - libxml2-devel=2.15.4
  - libzip=1.12.1
  - nanobind=2.12.0
  - nlohmann_json=3.12.0
  - openblas=0.3.34
  - zlib=1.3.2
  - zstd=1.5.7
  # Tests
  - catch2=3.16.0
  - python=3.12.15
  - dask-core=2026.8.0
  - distributed=2026.8.0
  - jax=0.10.2
  - numpy=2.5.4
  - scipy=1.18.1
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  # Lint and the bundle
  - mypy=1.20.0
  - ruff=0.16.9
  - patchelf=0.19.2
  - xz-tools=5.8.3
