#!/usr/bin/env bash
# Checks and measures the CUDA back end on this machine's GPU, from built programs. This script keeps the order, the
# time limits and the summary. The checks themselves are in gpu_parts.sh.
set -uo pipefail

usage() {
  cat <<'END'
usage: check_gpu.sh [OPTION...] [PART...]

Parts, by default all of them, in this order. Their time limits add up to less than nine minutes.
  preflight   the GPU, the libraries, PyTorch, and a few steps of each model with and without replay
  tests       the test suite, with cuSPARSE's sparse product and with the library's own
  drgnn       DR-GNN's step, with both products and without replay, must be 5 times faster than PyTorch's; needs --graph
  desmil      DESMIL's step, with and without replay, must be 15 times faster than PyTorch's; needs --sequences
  kernels     each kernel's time in a step of each model
  bench       the DRO and HSIC microbenchmarks
  accuracy    DR-GNN's NDCG@20 on the GPU, which must be within 0.002 of the CPU's; needs --graph
  files       both models' files and checkpoints, from one device to the other; needs --graph and --sequences
  memcheck    the tests of the kernels and of training under compute-sanitizer, with both products
  racecheck   the same for races on shared memory, in the library's own kernels
  initcheck   the same for reads of device memory that nothing wrote
  synccheck   the same for misused barriers. The four sanitizers run side by side.

Options:
  --out DIR         gets summary.md and logs.tar.gz after each check, and keeps earlier runs' other checks
                    (build-cuda/check, or check in a bundle)
  --bin DIR         the programs (build-cuda/bin, or the bundle's)
  --graph DIR       train.txt and test.txt, of `user item` pairs (the bundle's)
  --sequences DIR   train.txt, valid.txt and test.txt, of one user a line (the bundle's)
  --device NAME     cuda, or cpu to rehearse the whole check without a GPU, on shorter runs (cuda)
  --python PROGRAM  a Python with PyTorch for that device (python3)
  --sanitizer PATH  compute-sanitizer (from PATH, or else the toolkit's)
  --filter SPEC     which tests to run, as Catch2 reads it
  --threads N       CPU threads (all, up to 8)
  --rounds N        rounds of each comparison with PyTorch (1)
  --epochs N        epochs of the accuracy check (400; 40 on the CPU)
  --patience N      multiplies every time limit (1)

A failure does not stop the rest. A part that lacks its data is skipped, or fails if it was asked for by name. The status
is 1 if any check failed or ran out of time.
END
}

refuse() {
  echo "error: $1; see --help" >&2
  exit 2
}

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
if [[ -d $here/bin ]]; then
  bin=$here/bin out=$here/check graph=$here/graph sequences=$here/sequences
else
  bin=$here/../build-cuda/bin out=$here/../build-cuda/check graph='' sequences=''
fi
device=cuda python=python3 filter='' threads=$(($(nproc) < 8 ? $(nproc) : 8)) rounds=1 epochs='' patience=1
toolkit=${CUDA_HOME:-/usr/local/cuda}
sanitizer=$(command -v compute-sanitizer || echo "$toolkit/bin/compute-sanitizer")
all_parts=(preflight tests drgnn desmil kernels bench accuracy files memcheck racecheck initcheck synccheck)
asked=''
while (($#)); do
  case $1 in
    -h | --help) usage && exit ;;
    --bin | --out | --graph | --sequences | --device | --python | --sanitizer | --filter | --threads | --rounds | \
      --epochs | --patience)
      (($# > 1)) || refuse "$1 needs a value"
      printf -v "${1#--}" %s "$2"
      shift
      ;;
    *)
      [[ " ${all_parts[*]} " == *" $1 "* ]] || refuse "$1 is neither a part nor an option"
      asked+=" $1 "
      ;;
  esac
  shift
done
case $device in
  cuda) : "${epochs:=400}" ;;
  cpu) : "${epochs:=40}" ;;
  *) refuse "--device must be cuda or cpu" ;;
esac
for number in threads rounds epochs patience; do
  [[ ${!number} =~ ^[1-9][0-9]*$ ]] || refuse "--$number needs a whole number above 0"
done
[[ -d $bin ]] || refuse "there is no folder $bin; build the cuda preset, or give --bin"
mkdir -p "$out" || exit 1

work=$(mktemp -d) || exit 1
logs=$work/logs
mkdir "$logs"
[[ ! -f $out/logs.tar.gz ]] || tar -xzf "$out/logs.tar.gz" -C "$work" || exit 1
export bin graph sequences device python sanitizer filter threads rounds epochs work PYTHONUNBUFFERED=1

# PyTorch's packages bring cuBLAS and cuSPARSE, which serve where there is no toolkit.
if [[ $(ldd "$bin/drrec" 2>/dev/null) == *'not found'* ]]; then
  packaged=$("$python" -c 'import glob, nvidia; print(*glob.glob(list(nvidia.__path__)[0] + "/*/lib"), sep=":")')
  export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${packaged:+$packaged:}$toolkit/lib64
fi

declare -A process_of=()  # The checks that are running.
order=$logs/order         # Each check's name, in the order of their first runs.
failed=0

# Each file is replaced in one step, so a kill leaves a whole one.
publish() {
  local names name
  mapfile -t names <"$order"
  {
    echo "Device: $device$([[ $device == cpu ]] || echo ", $gpu")"
    printf '\n| Check | Result | Note |\n|---|---|---|\n'
    for name in "${names[@]}"; do cat "$logs/$name.row"; done
    for name in "${names[@]}"; do
      grep -qs '^|' "$logs/$name.log" && printf '\n%s:\n\n' "$name" && grep '^|' "$logs/$name.log"
    done
  } >"$out/.summary"
  mv "$out/.summary" "$out/summary.md"
  tar -czf "$out/.logs" -C "$work" --warning=no-file-changed logs
  mv "$out/.logs" "$out/logs.tar.gz"
}

# record NAME RESULT NOTE
record() {
  [[ $2 == @(passed|skipped|running) ]] || failed=1
  grep -qsx "$1" "$order" || echo "$1" >>"$order"
  echo "| $1 | $2 | ${3//|//} |" >"$logs/$1.row"
  [[ $2 == running ]] || cat "$logs/$1.row"
  publish
}

# start NAME SECONDS FUNCTION ARGUMENT...
start() {
  timeout --kill-after 1 $(($2 * patience)) "$here/gpu_parts.sh" "${@:3}" >"$logs/$1.log" 2>&1 &
  process_of[$1]=$!
  record "$1" running "the limit is $(($2 * patience)) s"
  started=$SECONDS
}

# `timeout` leads a process group. A program in it that waits for a hung kernel ignores TERM, and would keep the GPU.
end_group() { kill -KILL -- "-$1" 2>/dev/null; }

# Waits for the checks that are running. The note of one that did not pass is its log's last line.
finish() {
  local name ended last status
  while ((${#process_of[@]})); do
    for name in "${!process_of[@]}"; do
      ended=${process_of[$name]}
      kill -0 "$ended" 2>/dev/null && continue
      wait "$ended"
      status=$?
      end_group "$ended"
      unset "process_of[$name]"
      last=$(grep . "$logs/$name.log" | tail -n 1 | cut -c 1-200)
      case $status in
        0) record "$name" passed "$((SECONDS - started)) s" ;;
        77) record "$name" skipped "$last" ;;
        124 | 137) record "$name" "OUT OF TIME" "$last" ;;
        *) record "$name" FAILED "$last" ;;
      esac
    done
    sleep 0.1
  done
}

check() { start "$@" && finish; }

stop() {
  for name in "${!process_of[@]}"; do
    end_group "${process_of[$name]}"
    record "$name" INTERRUPTED ""
  done
  exit 1
}

wanted() { [[ -z $asked || $asked == *" $1 "* ]]; }

# has_data NAME OPTION
has_data() {
  [[ -z ${!2} ]] || return 0
  record "$1" "$([[ -n $asked ]] && echo FAILED || echo skipped)" "needs --$2"
  return 1
}

trap 'rm -rf "$work"' EXIT
trap stop INT TERM HUP
gpu=$(timeout 3 nvidia-smi --query-gpu=name,driver_version --format=csv,noheader 2>/dev/null) || gpu=unknown

if wanted preflight; then
  start machine 35 describe
  check first_steps 35 first_steps
fi
if wanted tests; then
  start tests_cusparse 75 tests
  check tests_own 75 tests --own-spmm
fi
wanted drgnn && has_data drgnn graph && check drgnn 85 compare --graph "$graph"
wanted desmil && has_data desmil sequences && check desmil 60 compare --sequences "$sequences"
wanted kernels && check kernels 20 kernels
if wanted bench; then
  check bench_dro 20 microbenchmarks dro ${graph:+--graph "$graph/train.txt"}
  check bench_hsic 20 microbenchmarks hsic
fi
wanted accuracy && has_data accuracy graph && check accuracy 40 accuracy
if wanted files; then
  has_data files_drgnn graph && start files_drgnn 35 files drgnn "$graph" 24
  has_data files_desmil sequences && start files_desmil 35 files desmil "$sequences" 2
  finish
fi
wanted memcheck && start memcheck_cusparse 125 sanitize memcheck && start memcheck_own 125 sanitize memcheck --own-spmm
for tool in racecheck initcheck synccheck; do
  wanted $tool && start $tool 125 sanitize $tool --own-spmm
done
finish

printf '\n%s\n' "$(<"$out/summary.md")"
exit "$failed"
