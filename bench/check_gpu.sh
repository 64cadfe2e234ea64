#!/usr/bin/env bash
# Checks and measures the CUDA back end on this machine's GPU, from built programs.
# shellcheck disable=SC2317  # `check` calls the functions that it is given.
set -uo pipefail

usage() {
  cat <<'END'
usage: bench/check_gpu.sh [OPTION...] [PART...]

Parts, by default all of them:
  tests       the test suite, with cuSPARSE's sparse product and with the library's own
  memcheck    the suite under compute-sanitizer, with both products
  racecheck   the same for races on shared memory, in the library's own kernels
  initcheck   the same for reads of device memory that nothing wrote
  synccheck   the same for misused barriers
  bench       the DRO and HSIC microbenchmarks
  drgnn       DR-GNN beside PyTorch, with both products; needs --graph
  desmil      DESMIL beside PyTorch; needs --sequences
  accuracy    DR-GNN's NDCG@20 on the GPU, which must be within 0.002 of the CPU's; needs --graph
  files       both models' files and checkpoints, from one device to the other; needs --graph and --sequences

Options:
  --bin DIR         the programs (build-cuda/bin)
  --out DIR         gets the logs and summary.md, which keeps the rows of earlier runs (build-cuda/check)
  --graph DIR       train.txt and test.txt, of `user item` pairs
  --sequences DIR   train.txt, valid.txt and test.txt, of one user a line
  --python PROGRAM  a Python with PyTorch for CUDA (python3)
  --sanitizer PATH  compute-sanitizer (from PATH, or else the toolkit's)
  --filter SPEC     which tests to run, as Catch2 reads it (all)
  --threads N       CPU threads (4)
  --rounds N        rounds of each comparison with PyTorch (3)
  --epochs N        epochs of the accuracy check (400)

A part that lacks its data is skipped, or fails if it was asked for by name. The status is 1 if any part failed.
END
}

refuse() {
  echo "error: $1; see --help" >&2
  exit 2
}

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
bin=$here/../build-cuda/bin out=$here/../build-cuda/check
graph='' sequences='' python=python3 filter='*' threads=4 rounds=3 epochs=400
sanitizer=$(command -v compute-sanitizer || echo "${CUDA_HOME:-/usr/local/cuda}/bin/compute-sanitizer")
all_parts=(tests memcheck racecheck initcheck synccheck bench drgnn desmil accuracy files)
parts=()
while (($#)); do
  case $1 in
    -h | --help) usage && exit ;;
    --bin | --out | --graph | --sequences | --python | --sanitizer | --filter | --threads | --rounds | --epochs)
      (($# > 1)) || refuse "$1 needs a value"
      printf -v "${1#--}" %s "$2"
      shift
      ;;
    *)
      [[ " ${all_parts[*]} " == *" $1 "* ]] || refuse "$1 is neither a part nor an option"
      parts+=("$1")
      ;;
  esac
  shift
done
named=${#parts[@]}
((named)) || parts=("${all_parts[@]}")
[[ -d $bin ]] || refuse "there is no folder $bin; build the cuda preset, or give --bin"
mkdir -p "$out" || exit 1
failed=0

# record NAME RESULT NOTE
record() {
  [[ $2 != FAILED ]] || failed=1
  echo "| $1 | $2 | ${3//|//} |" | tee "$out/$1.row"
}

# check NAME COMMAND...: runs it into NAME.log. A failure's note is the log's last line.
check() {
  local name=$1 start=$SECONDS
  shift
  if "$@" >"$out/$name.log" 2>&1; then
    record "$name" passed "$((SECONDS - start)) s"
  else
    record "$name" FAILED "$(grep . "$out/$name.log" | tail -n 1)"
  fi
}

# has_data PART OPTION
has_data() {
  rm -f "$out/$1.row"
  [[ -z ${!2} ]] || return 0
  record "$1" "$( ((named)) && echo FAILED || echo skipped)" "needs --$2"
  return 1
}

# sanitize TOOL ARGUMENT...
sanitize() {
  "$sanitizer" --error-exitcode 1 --tool "$@" "$filter"
}

compare() {
  "$python" "$here/compare.py" --drrec "$bin/drrec" --device cuda --threads "$threads" --rounds "$rounds" "$@"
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
  local cusparse own cpu
  cusparse=$(ndcg --device cuda --spmm cusparse) && own=$(ndcg --device cuda --spmm own) &&
    cpu=$(ndcg --device cpu) || return 1
  awk -v epochs="$epochs" -v cpu="$cpu" -v a="$cusparse" -v b="$own" 'BEGIN {
    print "| Epochs | NDCG@20 on the CPU | GPU, cuSPARSE | GPU, own product |\n|--:|--:|--:|--:|"
    printf "| %d | %.4f | %.4f | %.4f |\n", epochs, cpu, a, b
    exit !((a - cpu) ^ 2 <= 0.002 ^ 2 && (b - cpu) ^ 2 <= 0.002 ^ 2)
  }'
}

# files MODEL DIR EPOCHS. Rounding may swap a few items of a list, so the two devices' metrics can differ a little.
files() {
  local train=(train "$1" --train "$2/train.txt" --spmm own) work=$out/$1 half=$(($3 / 2)) devices trained loaded device
  rm -rf "$work" && mkdir "$work" || return 1
  printf '| Trained on | NDCG@20 | Loaded on | NDCG@20 |\n|---|--:|---|--:|\n'
  for devices in cuda:cpu cpu:cuda; do
    local from=${devices%:*} to=${devices#*:}
    trained=$(reported test.ndcg@20 "${train[@]}" --test "$2/test.txt" --epochs "$3" --device "$from" --out "$work/$from") &&
      loaded=$(reported test.ndcg@20 evaluate "$work/$from" --test "$2/test.txt" --device "$to") &&
      awk -v from="$from" -v a="$trained" -v to="$to" -v b="$loaded" 'BEGIN {
        printf "| %s | %.6f | %s | %.6f |\n", from, a, to, b
        exit !(a > 0 && (a - b) ^ 2 <= 0.0002 ^ 2)
      }' || return 1
  done
  train+=(--test "$2/test.txt" --checkpoint "$work/state" --resume)
  reported device "${train[@]}" --epochs "$half" --device cuda >/dev/null && cp "$work/state" "$work/half" || return 1
  for device in cpu cuda; do
    echo "resuming the GPU's checkpoint of epoch $half on $device"
    cp "$work/half" "$work/state" &&
      [[ $(reported resumed_at "${train[@]}" --epochs "$3" --device "$device" --out "$work/resumed") == "$half" ]] || return 1
  done
  cmp "$work/resumed" "$work/cuda" && rm -r "$work"
}

suite=$bin/drrec_cuda_tests
for part in "${parts[@]}"; do
  case $part in
    tests)
      check tests_cusparse "$suite" "$filter"
      check tests_own "$suite" --own-spmm "$filter"
      ;;
    memcheck)
      # Some tests provoke an error from the runtime, and every call's status is checked anyway.
      check memcheck_cusparse sanitize memcheck --report-api-errors no "$suite"
      check memcheck_own sanitize memcheck --report-api-errors no "$suite" --own-spmm
      ;;
    initcheck)
      # No filter on kernels here: it would hide what cuBLAS and CUB write.
      check initcheck sanitize initcheck --report-api-errors no "$suite" --own-spmm
      ;;
    racecheck | synccheck)
      check "$part" sanitize "$part" --report-api-errors no --kernel-name kns=drrec "$suite" --own-spmm
      ;;
    bench)
      check bench_dro "$bin/bench_dro_cuda" ${graph:+--graph "$graph/train.txt"}
      check bench_hsic "$bin/bench_hsic_cuda"
      ;;
    drgnn)
      has_data drgnn graph || continue
      for spmm in cusparse own; do check "drgnn_$spmm" compare --graph "$graph" --spmm "$spmm" --epochs 100; done
      ;;
    desmil) has_data desmil sequences && check desmil compare --sequences "$sequences" ;;
    accuracy) has_data accuracy graph && check accuracy accuracy ;;
    files)
      has_data files_drgnn graph && check files_drgnn files drgnn "$graph" 24
      has_data files_desmil sequences && check files_desmil files desmil "$sequences" 2
      ;;
  esac
done

{
  echo "GPU and driver: $(nvidia-smi --query-gpu=name,driver_version --format=csv,noheader 2>/dev/null || echo unknown)"
  printf '\n| Check | Result | Note |\n|---|---|---|\n'
  cat "$out"/*.row
  for name in drgnn_cusparse drgnn_own desmil accuracy files_drgnn files_desmil; do
    if grep -qs '^|' "$out/$name.log"; then
      printf '\n%s:\n\n' "$name"
      grep '^|' "$out/$name.log"
    fi
  done
} >"$out/summary.md"
printf '\n%s\n' "$(<"$out/summary.md")"
exit "$failed"
