"""Shows a header to Doxygen, so that the headers themselves need none of its markup."""

import re
import sys
from pathlib import Path

text = Path(sys.argv[1]).read_text(encoding="utf-8")
# Each rule keeps the number of lines, so that a warning has the right one.
for pattern, replacement in [
    # What follows this sentence in a class is left out.
    (r"^ *// The rest serves .*$", " private:"),
    # Namespaces named detail are left out.
    (r"^namespace detail \{\n(?:[^\n]*\n\}$|(?s:.*?)^\}  // namespace detail$)", None),
    # A comment above a namespace or an include is about the file.
    (r"^\n((?:///.*\n)+)(?=\n*(?:namespace|#include))", r"/// @file\n\1"),
    # Indented lines are formulas and tables.
    (r"^( *///)   ", r"\1       "),
]:
    text = re.sub(pattern, replacement or (lambda match: "\n" * match[0].count("\n")), text, flags=re.MULTILINE)
print(text)
