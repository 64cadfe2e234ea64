#!/usr/bin/env bash
# Uses the program that has the baselines as a user does, and then reruns the papers' tables on small logs.
#
#   tests/baselines/program.sh build-baselines/bin/drrec
set -euo pipefail
drrec=$(realpath "$1")
papers=$(realpath "$(dirname "$0")/../../bench/papers.py")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p data/small
awk 'BEGIN { for (u = 0; u < 120; ++u) for (n = 0; n < 13; ++n)
  print u, u % 4 + 4 * ((int(u / 4) + n * n) % 29) >(n == 6 ? "data/small/test.txt" : "data/small/train.txt") }'
log=data/small/train.txt

fail() { echo "$*" >&2 && exit 1; }

models=(sgl xsimgcl lightgcl invcf bod apda gat graphda)
for model in "${models[@]}"; do
  "$drrec" train "$model" --train $log --epochs 20 --out "$model.safetensors" --quiet >/dev/null
  "$drrec" recommend "$model.safetensors" --user 1 --json | grep -q '"score"' || fail "$model recommends nothing"
done

"$drrec" auto $log --models "$(IFS=, && echo "${models[*]}")" --trials 20 --out result --json --quiet >search.json
for model in "${models[@]}"; do
  grep -q "\"model\":\"$model\"" search.json || fail "the search did not try $model"
done

sequence_models=(gru4rec sasrec mind sine mgnm causerec gru-ips comirec-pw mgnm-pw)
for model in "${sequence_models[@]}"; do
  "$drrec" train "$model" --train $log --epochs 2 --out "$model.safetensors" --quiet >/dev/null
  "$drrec" recommend "$model.safetensors" --history 1 5 --json | grep -q '"score"' || fail "$model recommends nothing"
  "$drrec" explain "$model.safetensors" --history 1 5 --item 9 | grep -q ' 5$' || fail "$model explains nothing"
  "$drrec" export "$model.safetensors" --out "$model" >/dev/null
done

weighted() { "$drrec" train mind --train $log --epochs 1 --lambda 1 --json --quiet "$@"; }
weighted | grep -q '"weight_histogram"' || fail "MIND does not report its sample weights"
weighted --interests 1 >single.json 2>/dev/null
! grep -q '"weight_histogram"' single.json || fail "MIND has sample weights with one interest"

"$drrec" auto $log --family sequence --models gru4rec,sasrec,mind --trials 6 --out next --json --quiet >search.json
for model in gru4rec sasrec mind; do
  grep -q "\"model\":\"$model\"" search.json || fail "the search did not try $model"
done

mkdir -p sequences/small-user-group
awk 'BEGIN { for (u = 0; u < 60; ++u) for (n = 0; n < 6; ++n)
  print u, (7 * u + n) % 90 >("sequences/small-user-group/" (u < 40 ? "train" : u < 50 ? "valid" : "test") ".txt") }'
cp sequences/small-user-group/train.txt sequences/small-events.tsv
"$papers" sequences --drrec "$drrec" --parts sequences interests weights one-out --seeds 1 >tables.md 2>runs.log ||
  fail "$(<runs.log)"
trials=$(grep -c ' sasrec --blocks' runs.log)
((trials == 4)) || fail "SASRec had $trials trials, and not four"
for row in 'CauseRec | \.[0-9]' 'MGNM + PW | \.[0-9]' 'Four | \.[0-9]' 'small-user-group .*% to ' 'small-events.tsv | \.'; do
  grep -q "^| $row" tables.md || fail "no row matches $row in: $(<tables.md)"
done

rerun() { "$papers" data --drrec "$drrec" --parts comparison --seeds 1 --keep kept; }
rerun >first.md 2>first.log || fail "$(<first.log)"
trials=$(grep -c ' trial sgl ' first.log)
((trials == 6)) || fail "SGL had $trials trials, and not six"
rm kept/small\ gat*
rerun >second.md 2>second.log || fail "$(<second.log)"
[[ $(wc -l <second.log) == 1 ]] || fail "the second run did not repeat just the one run that was lost: $(<second.log)"
grep -q '^| XSimGCL | \.[0-9]' first.md && cmp first.md second.md
