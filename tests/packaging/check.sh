#!/usr/bin/env bash
# Uses drrec from outside its checkout, in each way that docs/embedding.md names.
#   check.sh BUILD_FOLDER
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
build=$(cd "$1" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
strict="-O1 -Wall -Wextra -Werror"

cpack --config "$build/CPackConfig.cmake" -B packed >/dev/null
mkdir "unpacked here" repository
tar -xzf packed/drrec-*.tar.gz -C "unpacked here" --strip-components=1
prefix="$work/unpacked here"
"$prefix/bin/drrec" demo --quiet

cp -r "$source"/{CMakeLists.txt,cmake,include,src} repository
git -C repository init --quiet --initial-branch=main
git -C repository add .
git -C repository -c user.name=drrec -c user.email=drrec@localhost commit --quiet --message=drrec
cp -r "$source/examples/embed" "$source/tests/packaging" .

sed -n '/^```cpp/,/^```$/{/^```/!p}' "$source/docs/new-model.md" >packaging/pasted.cpp

# consume PROJECT FOLDER [CMAKE OPTIONS]
consume() {
  cmake -S "$1" -B "$2" -DCMAKE_CXX_FLAGS="$strict" "${@:3}" >/dev/null
  cmake --build "$2" >/dev/null
}

for openmp in ON OFF; do
  consume embed "package-$openmp" -DDRREC_OPENMP=$openmp -DCMAKE_PREFIX_PATH="$prefix" &
  consume embed "git-$openmp" -DDRREC_OPENMP=$openmp -DDRREC_GIT="file://$work/repository"
  wait $!
  [[ $openmp == ON ]] && threads=2 || threads=1
  for way in package git; do
    echo "-- from $way, OpenMP $openmp"
    OMP_NUM_THREADS=2 "$way-$openmp/embed" | tee output
    grep -q "on $threads threads" output
  done
done
test ! -e git-ON/_deps/drrec-build/bin # A consumer builds none of drrec's own programs.

echo "-- from a plain -I"
read -ra eigen < <(pkg-config --cflags eigen3)
# shellcheck disable=SC2086
"${CXX:-c++}" -std=c++20 $strict -I "$prefix/include" "${eigen[@]}" embed/main.cpp -o plain &
consume packaging optional -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CUDA_ARCHITECTURES=80
wait $!
./plain

echo "-- drrec::io and drrec::serve serve a stored model, and drrec::cuda links"
for program in serve serve_compiled; do
  test "$(optional/$program "$source/tests/stored/format1/popularity.safetensors" 007 | head -n 1)" = tea
done
test -x optional/on_gpu

echo "-- the manual's model, pasted, trains with drrec::train"
optional/own_model "$source/tests/cases/grocery.csv" own.safetensors
"$prefix/bin/drrec" inspect own.safetensors | grep least-squares
