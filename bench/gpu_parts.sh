#!/usr/bin/env bash
# The checks of check_gpu.sh, which runs each as `gpu_parts.sh FUNCTION ARGUMENT...` under a time limit. It passes its
# options in the environment. Lines that start with | go into its summary, and the status 77 means skipped.
# shellcheck disable=SC2154,SC2317
set -uo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
if [[ $device == cuda ]]; then
  suite=$bin/drrec_cuda_tests bench_suffix=_cuda step_epochs=100 desmil_steps=300
else
  suite=$bin/drrec_cpu_tests bench_suffix='' step_epochs=6 desmil_steps=30
fi

skip() {
  echo "$1"
  exit 77
}

describe() {
  [[ $device == cpu ]] || nvidia-smi --query-gpu=name,compute_cap,driver_version,memory.total --format=csv || return 1
  ! ldd "$bin"/* 2>/dev/null | grep 'not found' || return 1
  "$python" -c 'import sys, torch; print("PyTorch", torch.__version__, torch.ones(1, device=sys.argv[1]))' "$device"
}

# Trains on a tiny log, so that a failure's cause shows in which rows fail.
first_steps() {
  local flags result status=0
  awk 'BEGIN { for (e = 0; e < 3000; ++e) print e % 101, e * e % 89 }' >"$work/tiny.txt"
  printf '| Training | Result |\n|---|---|\n'
  for flags in {desmil,"drgnn --spmm "{own,cusparse}}" --replay "{off,on}; do
    result=passed
    # shellcheck disable=SC2086
    "$bin/drrec" train $flags --train "$work/tiny.txt" --epochs 8 --device "$device" --quiet || result=FAILED status=1
    echo "| $flags | $result |"
  done
  return $status
}

# tests [--own-spmm]
tests() {
  [[ $device == cuda || $# == 0 ]] || skip "the CPU has one sparse product"
  "$suite" "$@" --durations yes "${filter:-*}" || exit 1  # Here, finding no GPU is a failure.
}

# sanitize TOOL [--own-spmm]. Some tests provoke an error from the runtime, and every call's status is checked anyway.
# Only the tools for shared memory filter the kernels; for the others that would hide what cuBLAS and CUB write.
sanitize() {
  [[ $device == cuda ]] || skip "compute-sanitizer needs a GPU"
  local own_kernels=()
  [[ $1 != racecheck && $1 != synccheck ]] || own_kernels=(--kernel-name kns=drrec)
  "$sanitizer" --error-exitcode 1 --report-api-errors no --tool "$1" "${own_kernels[@]}" "$suite" "${@:2}" \
    --durations yes "${filter:-[backend],[cuda]}" || exit 1
}

# compare ARGUMENT...: beside PyTorch, with the default flags and with each that the GPU might do better with.
compare() {
  local variants=(--variant= --variant="--replay off") target=15
  [[ $1 != --graph ]] || variants+=(--variant="--spmm own") target=5
  [[ $device == cuda ]] || variants=() target=0
  "$python" "$here/compare.py" --drrec "$bin/drrec" --device "$device" --threads "$threads" --rounds "$rounds" \
    --epochs $step_epochs --steps $desmil_steps --at-least $target "${variants[@]}" "$@"
}

kernels() {
  "$bin/bench_kernels$bench_suffix" ${graph:+--graph "$graph/train.txt"} --threads "$threads" --benchmark_format=json |
    "$python" -c '
import json, sys
print("| Model | Kernel, and its calls in a step | Microseconds in a step |\n|---|---|--:|")
for case in json.load(sys.stdin)["benchmarks"]:
    for time, kernel in sorted(((time, key) for key, time in case.items() if " x" in key), reverse=True):
        print("|", case["name"].removesuffix("/real_time"), "|", kernel, f"| {time:.1f} |")'
}

# microbenchmarks NAME ARGUMENT...
microbenchmarks() {
  "$bin/bench_$1$bench_suffix" --threads "$threads" --benchmark_min_time=0.02 "${@:2}"
}

# reported KEY.KEY ARGUMENT...: runs drrec, and prints one value of its report.
reported() {
  "$bin/drrec" "${@:2}" --threads "$threads" --json --quiet | "$python" -c '
import functools, json, sys
print(functools.reduce(dict.__getitem__, sys.argv[1].split("."), json.load(sys.stdin)))' "$1"
}

# ndcg ARGUMENT...
ndcg() {
  reported test.ndcg@20 train drgnn --train "$graph/train.txt" --test "$graph/test.txt" --epochs "$epochs" "$@"
}

accuracy() {
  local cpu spmm found status=0
  cpu=$(ndcg --device cpu) || return 1
  printf '| Trained for %d epochs on | NDCG@20 |\n|---|--:|\n| cpu | %.4f |\n' "$epochs" "$cpu"
  for spmm in own cusparse; do
    found=$(ndcg --device "$device" --spmm $spmm) && awk -v on="$device, $spmm" -v cpu="$cpu" -v found="$found" 'BEGIN {
      printf "| %s | %.4f |\n", on, found
      exit !((found - cpu) ^ 2 <= 0.002 ^ 2)
    }' || status=1
  done
  return $status
}

# files MODEL DIR EPOCHS. Rounding may swap a few items of a list, so the two devices' metrics can differ a little.
files() {
  local train=(train "$1" --train "$2/train.txt" --test "$2/test.txt" --spmm own)
  local folder=$work/$1 half=$(($3 / 2)) devices trained loaded on
  mkdir "$folder" || return 1
  printf '| Trained on | NDCG@20 | Loaded on | NDCG@20 |\n|---|--:|---|--:|\n'
  for devices in "$device:cpu" "cpu:$device"; do
    local from=${devices%:*} to=${devices#*:}
    trained=$(reported test.ndcg@20 "${train[@]}" --epochs "$3" --device "$from" --out "$folder/$from") &&
      loaded=$(reported test.ndcg@20 evaluate "$folder/$from" --test "$2/test.txt" --device "$to") &&
      awk -v from="$from" -v a="$trained" -v to="$to" -v b="$loaded" 'BEGIN {
        printf "| %s | %.6f | %s | %.6f |\n", from, a, to, b
        exit !(a > 0 && (a - b) ^ 2 <= 0.0002 ^ 2)
      }' || return 1
  done
  train+=(--checkpoint "$folder/state" --resume)
  reported device "${train[@]}" --epochs "$half" --device "$device" >/dev/null && cp "$folder/state" "$folder/half" ||
    return 1
  for on in cpu "$device"; do
    echo "resuming the checkpoint of epoch $half on $on"
    cp "$folder/half" "$folder/state" &&
      [[ $(reported resumed_at "${train[@]}" --epochs "$3" --device "$on" --out "$folder/resumed") == "$half" ]] ||
      return 1
  done
  cmp "$folder/resumed" "$folder/$device"
}

"$@"
