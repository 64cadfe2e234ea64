#!/usr/bin/env bash
# Installs the wheel of python/manylinux.sh on the oldest and the newest Python, with pandas 2 and 3, and tests it there.
set -euo pipefail
cd "$(dirname "$0")/../../build-manylinux"
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1 CC=false CXX=false

for versions in "3.10 2" "3.14 3"; do
  read -r python pandas <<<"$versions"
  [[ -d $python ]] || micromamba create --yes --quiet --prefix "$PWD/$python" --channel conda-forge "python=$python" pytorch-cpu pip
  "$python/bin/python" -m venv --clear --system-site-packages fresh
  fresh/bin/pip install --only-binary :all: dist/*.whl pytest "pandas==$pandas.*" polars pyarrow scipy matplotlib
  fresh/bin/python -m pytest -q -p no:cacheprovider ../python/tests "$@"
done
qemu-x86_64 -cpu Nehalem fresh/bin/python ../python/tests/old_cpu.py
env -C ../tests/server DRREC_THOROUGH=1 "$PWD/fresh/bin/python" -B -m unittest test_front_ends
