#!/usr/bin/env bash
# Builds the source archive, and from that alone a wheel for x86-64 Linux with glibc 2.28 and CPython 3.10, or later ones.
# It needs micromamba, which fetches a compiler for that glibc from conda-forge. The results go into build-manylinux/dist.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build-manylinux
tools=$work/tools

[[ -d $tools ]] || micromamba create --yes --quiet --prefix "$tools" --channel conda-forge gxx_linux-64=12 sysroot_linux-64=2.28 \
  eigen=3.4 cli11=2.4 nlohmann_json zlib libutf8proc libboost-headers=1.84 cmake ninja patchelf python=3.12 pip
export PATH=$tools/bin:$PATH CXX=x86_64-conda-linux-gnu-g++ CC=x86_64-conda-linux-gnu-gcc CMAKE_PREFIX_PATH=$tools
# Older systems lack this compiler's C++ library, so the wheel has its own.
export CXXFLAGS= LDFLAGS="-static-libstdc++ -Wl,-rpath-link,$tools/lib"
python -m pip install --quiet --disable-pip-version-check build auditwheel 'scikit-build-core>=1.0,<2' nanobind==3.1.0

rm -rf "$work"/{dist,plain,source}
python -m build --no-isolation --sdist --outdir "$work/dist"
mkdir "$work/source"
tar --extract --touch --strip-components 1 --file "$work"/dist/*.tar.gz --directory "$work/source"
python -m build --no-isolation --wheel --outdir "$work/plain" -Cbuild-dir="$work/objects" "$work/source"
LD_LIBRARY_PATH=$tools/lib auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir "$work/dist" "$work"/plain/*.whl
auditwheel show "$work"/dist/*.whl
