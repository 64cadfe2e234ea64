#!/usr/bin/env python3
"""Checks the layers of include/drrec, which docs/architecture.md describes. Prints each fault, and fails if any."""

import re
import sys
from pathlib import Path

# A folder may include itself and the layers before its own.
LAYERS = [
    ["core"],
    ["backend"],
    ["ops"],
    ["graph", "sequence", "loss", "optim", "nn", "eval", "data"],
    ["forms"],
    ["registry"],
    ["models"],
    ["serve"],
    ["train"],
    ["search"],
    ["io", "report"],
    ["cluster"],
    ["workflow"],
]
LEVEL = {folder: level for level, folders in enumerate(LAYERS) for folder in folders} | {"ops.hpp": 2}
NOT_FOR_SERVING = ("graph/", "loss/", "optim/", "train/", "registry/", "models/dr_gnn/", "models/simple/")

PRESETS = ["lightgcn", "LightGCN", "mf", "comirec", "ComiRec-SA"]

# The oldest files have no form, which follows from the name of their model.
MAY_NAME_MODELS = {"io/store/load_model.hpp"}
KEY_OF_INSPECT = 'summary["popularity"]'  # It is about the skew of a log, and not about the model.


def includes(text):
    return re.findall(r'^\s*#\s*include\s*["<]drrec/([^">]+)[">]', text, re.M)


def folder_of(header):
    return header.split("/")[0]


def wrong_includes(headers):
    for header, text in headers.items():
        own = folder_of(header)
        if "/" in header and own not in LEVEL:
            yield f"{header}: its folder is in no layer"
        for other in includes(text) if own in LEVEL else []:
            theirs = folder_of(other)
            if LEVEL.get(theirs, len(LAYERS)) > LEVEL[own] or (own == "data" and theirs not in ("core", "data")):
                yield f"{header}: it must not include {other}"


def reached_by_serving(headers):
    paths = {"serve.hpp": "serve.hpp"}
    waiting = ["serve.hpp"]
    for header in waiting:
        for other in includes(headers[header]):
            if other not in paths:
                paths[other] = f"{paths[header]} -> {other}"
                waiting.append(other)
    return [f"serving must not reach {path}" for header, path in paths.items() if header.startswith(NOT_FOR_SERVING)]


def model_names(headers):
    """Patterns for the classes that describe a model, and for the names and titles that they give."""
    patterns = {f'"{name}"' for name in PRESETS}
    for header, text in headers.items():
        if folder_of(header) != "models":
            continue
        patterns |= {rf"\b{name}\b" for name in re.findall(r"add<(\w+)[<>]", text)}
        for pattern in (r'_name = "([^"]+)"', r'\.title = "([^"]+)"', r'\.name = "([^"]+)",\s*\.title'):
            patterns |= {f'"{re.escape(name)}"' for name in re.findall(pattern, text)}
    return sorted(patterns)


def named_models(headers):
    names = re.compile("|".join(model_names(headers)))
    for header, text in headers.items():
        if LEVEL.get(folder_of(header), 0) <= LEVEL["models"] or header in MAY_NAME_MODELS:
            continue
        for number, line in enumerate(text.splitlines(), 1):
            if found := names.search(line.split("//")[0].replace(KEY_OF_INSPECT, "")):
                yield f"{header}:{number}: it must not name the model {found[0]}"
        for other in includes(text):
            if other.startswith("models/") and other.count("/") > 1:
                yield f"{header}: it must not include the model in {other}"


def faults(headers):
    return [*wrong_includes(headers), *reached_by_serving(headers), *named_models(headers)]


# Each line, added to its header, must be reported.
PLANTED = [
    ("core/csr.hpp", '#include "drrec/backend/buffer.hpp"'),
    ("data/log.hpp", '#include "drrec/backend/buffer.hpp"'),
    ("models/registry.hpp", '#include "drrec/drrec.hpp"'),
    ("forms/form.hpp", '#include "drrec/graph/adjacency.hpp"'),
    ("train/fit.hpp", '#include "drrec/models/simple/walk.hpp"'),
    ("train/fit.hpp", "DrGnn<Cpu> model;"),
    ("search/search.hpp", 'auto name = "ease";'),
    ("report/verdict.hpp", 'auto title = "DESMIL";'),
]


def main():
    root = Path(__file__).resolve().parents[2] / "include/drrec"
    headers = {path.relative_to(root).as_posix(): path.read_text("utf-8") for path in root.rglob("*") if path.is_file()}
    found = faults(headers)
    for header, line in [] if found else PLANTED:
        if not faults(headers | {header: f"{headers[header]}\n{line}\n"}):
            found.append(f"this check misses {line} in {header}")
    print("\n".join(found) or f"The layers of {len(headers)} headers are in order.")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
