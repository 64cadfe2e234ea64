#!/usr/bin/env bash
# Builds the wheel from a source distribution, installs it in a fresh environment, and tests it there. To
# save time, it has the kernels for one instruction set. other_pythons.sh tests the wheel that has all.
#   check.sh BUILD_FOLDER [PYTEST ARGUMENTS]
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "$1"
build=$(cd "$1" && pwd)
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1

rm -rf "$build/dist"
python3 -m venv --clear "$build/fresh"
python3 -m venv "$build/tools"
"$build/tools/bin/pip" install build==1.3.0
"$build/tools/bin/python" -m build --outdir "$build/dist" -Ccmake.define.DRREC_{WERROR=ON,DISPATCH=OFF} "$source" >"$build/build.log" ||
  { cat "$build/build.log" && exit 1; }
"$build/fresh/bin/pip" install "$build"/dist/*.whl
cd "$build"

# A C++ caller of the workflow, by the plain compile line, for the test that compares the front ends.
export DRREC_CPP_CALLER=$build/caller
read -ra eigen < <(pkg-config --cflags eigen3)
"${CXX:-c++}" -std=c++20 -Og -pthread -I "$source/include" "${eigen[@]}" "$source/tests/packaging/workflow.cpp" -lz \
  -o "$DRREC_CPP_CALLER" &
compiling=$!

# With NumPy alone.
fresh/bin/python -c "import drrec; drrec.train('drgnn', {'user': [1, 1, 2], 'item': [1, 2, 2]}, epochs=2).recommend(2)"

# PyPI's PyTorch brings gigabytes of CUDA libraries, so where micromamba is at hand, conda-forge's takes its place.
if command -v micromamba >/dev/null; then
  version=$(fresh/bin/python -c 'import sysconfig; print(sysconfig.get_python_version())')
  [[ -d torch/lib/python$version/site-packages/torch ]] ||
    micromamba create --yes --quiet --prefix "$build/torch" --channel conda-forge "python=$version" pytorch-cpu
  torch/bin/python -m venv --clear --system-site-packages fresh
fi
fresh/bin/pip install dist/*.whl pytest pandas polars pyarrow scipy matplotlib torch
wait "$compiling"
fresh/bin/python -m pytest -q -p no:cacheprovider "$source/python/tests" "${@:2}"
