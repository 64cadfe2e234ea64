#!/usr/bin/env bash
# Runs the portable program on emulated CPUs of several ages. The builds for two instruction sets round differently,
# so the model files tell which one was chosen.
#
#   tests/portability/dispatch.sh build-portable/bin/drrec
set -euo pipefail
drrec=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
awk 'BEGIN { for (e = 0; e < 1500; ++e) print e % 101, e * e % 89 }' >log.txt

fail() { echo "$*" >&2 && exit 1; }

# Trains and serves each kind of model on an emulated CPU, with DRREC_SIMD set to $2, and prints a hash of the files.
trained_on() {
  local run=(env "DRREC_SIMD=$2" qemu-x86_64 -cpu "$1" "$drrec")
  for model in drgnn desmil walk ease; do
    "${run[@]}" train $model --train log.txt --epochs 2 --threads 1 --out "$1-$2.$model" &>output.txt &&
      "${run[@]}" recommend "$1-$2.$model" --user 1 &>output.txt || fail "$model failed on $1: $(<output.txt)"
  done
  cat "$1-$2".* | cksum
}

for cpu in qemu64 SandyBridge Haswell; do
  chosen=$(trained_on $cpu "")
  plain=$(trained_on $cpu sse2)
  if [[ $cpu == Haswell ]]; then
    [[ $chosen != "$plain" ]] || fail "$cpu did not get AVX2"
  else
    [[ $chosen == "$plain" ]] || fail "$cpu did not get SSE2"
  fi
done
! DRREC_SIMD=neon "$drrec" models 2>output.txt || fail "an unknown DRREC_SIMD was accepted"
grep -q "DRREC_SIMD must be" output.txt || fail "an unknown DRREC_SIMD gave: $(<output.txt)"
echo "Each CPU ran the build that suits it"
