#!/usr/bin/env bash
# Loads a report in headless Chromium, wide and narrow. Each plot must have drawn its data, and the page must
# not scroll sideways.
#   check.sh PATH_OF_DRREC
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

awk 'BEGIN { for (n = 0; n < 4000; ++n) print n % 200, n % 200 % 5 * 40 + int(40 * rand() ^ 2) }' >"$work/log"
"$1" auto "$work/log" --shift popularity --trials 6 --out "$work/auto" --quiet --threads 1 >/dev/null
"$1" train desmil --train "$work/log" --report "$work/sequence.html" --quiet --threads 1 >/dev/null
"$1" train drgnn --train "$work/log" --report "$work/graph.html" --quiet --threads 1 >/dev/null

awk '{ print $1 "," $2 "," 1700000000 + 900 * NR }' "$work/log" >"$work/timed.csv"
"$1" backtest "$work/timed.csv" --model walk --report "$work/backtest.html" --quiet --threads 1 >/dev/null

cat >"$work/frame.html" <<'END'
<iframe src="auto/report.html"></iframe><iframe src="sequence.html"></iframe><iframe src="graph.html"></iframe>
<iframe src="backtest.html"></iframe>
<script>
  onload = () => {
    const found = [];
    for (const frame of document.querySelectorAll("iframe")) {
      for (const width of [1280, 360]) {
        frame.width = width;
        const page = frame.contentDocument;
        const drawn = (plot) => [...plot.querySelectorAll(".data")].some((g) => g.getBoundingClientRect().width > 5);
        const plots = [...page.querySelectorAll("svg.plot")].filter(drawn);
        const bar = page.querySelector(".bars rect").getBoundingClientRect();
        const fits = bar.width > 20 && page.documentElement.scrollWidth <= page.documentElement.clientWidth;
        found.push(`${fits ? "fits" : "overflows"} ${plots.length}`);
      }
    }
    document.body.textContent = "found: " + found.join(", ");
  };
</script>
END
"${CHROMIUM:-chromium}" --headless --no-sandbox --disable-gpu --disable-background-networking \
  --allow-file-access-from-files --user-data-dir="$work/profile" --dump-dom "file://$work/frame.html" 2>/dev/null |
  grep -o 'found: [^<]*' | tee "$work/found"
# The search's winner has edge weights to plot only if it is DR-GNN.
grep -Eqx 'found: fits ([45]), fits \1, fits 5, fits 5, fits 4, fits 4, fits 2, fits 2' "$work/found"
