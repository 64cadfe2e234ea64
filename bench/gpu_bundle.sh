#!/usr/bin/env bash
# Builds and packs all that check_gpu.sh needs, for a machine that has a GPU but cannot build drrec.
set -euo pipefail

usage() {
  cat <<'END'
usage: bench/gpu_bundle.sh --graph DIR --sequences DIR [--architecture N]

Writes build-cuda/gpu-bundle.tar.gz. On the other machine, unpack it and run ./check_gpu.sh. That machine needs
x86-64-v3, an NVIDIA driver, cuBLAS and cuSPARSE of this toolkit's major version, Python with PyTorch and NumPy, and C
and C++ libraries as new as this one's. The sanitizer checks also need compute-sanitizer.

  --graph DIR        train.txt and test.txt, of `user item` pairs
  --sequences DIR    train.txt, valid.txt and test.txt, of one user a line
  --architecture N   the GPU's compute capability, such as 75 for a T4 or 80 for an A100 (90)
END
}

refuse() {
  echo "error: $1; see --help" >&2
  exit 2
}

graph='' sequences='' architecture=90
while (($#)); do
  case $1 in
    -h | --help) usage && exit ;;
    --graph | --sequences | --architecture)
      (($# > 1)) || refuse "$1 needs a value"
      printf -v "${1#--}" %s "$2"
      shift 2
      ;;
    *) refuse "there is no option $1" ;;
  esac
done
[[ -n $graph && -n $sequences ]] || refuse "give --graph and --sequences"
[[ $architecture =~ ^[0-9]+$ ]] || refuse "--architecture needs a number, such as 90"
for file in "$graph"/{train,test}.txt "$sequences"/{train,valid,test}.txt; do
  [[ -f $file ]] || refuse "there is no file $file"
done

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build-cuda/bundle
programs=(drrec_cuda_tests drrec_cpu_tests bench_{dro,hsic,kernels}{,_cuda})
"$root/cmake/install_packages.sh" ninja-build  # make would build the named targets one after another.
# shellcheck disable=SC2016  # $ORIGIN is for the dynamic linker.
cmake -S "$root" --preset cuda -B "$build" -G Ninja -DCMAKE_CXX_FLAGS=-march=x86-64-v3 \
  -DCMAKE_CUDA_ARCHITECTURES="$architecture-real" -DCMAKE_BUILD_RPATH='$ORIGIN/../lib'
cmake --build "$build" --parallel "$(getconf _NPROCESSORS_ONLN)" --target drrec_cli "${programs[@]}"

bundle=$(mktemp -d)
trap 'rm -rf "$bundle"' EXIT
mkdir "$bundle"/{bin,lib,graph,sequences}
for program in drrec "${programs[@]}"; do strip -o "$bundle/bin/$program" "$build/bin/$program"; done
ldd "$bundle"/bin/* | awk '$1 ~ /^lib(benchmark|gomp|z)\./ { print $3 }' | sort -u | xargs -r cp -t "$bundle/lib"
cp "$root"/bench/{check_gpu.sh,gpu_parts.sh,compare.py,drgnn_torch.py,desmil_torch.py} "$bundle"
cp "$graph"/{train,test}.txt "$bundle/graph"
cp "$sequences"/{train,valid,test}.txt "$bundle/sequences"
archive=$root/build-cuda/gpu-bundle.tar.gz
(cd "$bundle" && tar --create --owner=0 --group=0 -- *) | gzip --best >"$archive.new"
mv "$archive.new" "$archive"
echo "$archive: $(($(wc -c <"$archive") / 100000))00 kB"
