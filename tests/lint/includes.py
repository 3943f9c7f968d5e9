"""Checks that the given sources include only what their layer may, by paths from the root."""

from __future__ import annotations

import re
import sys
from pathlib import Path

SHARED = ("proto/types.h", "proto/units.h")
# What each folder may include besides itself and the shared headers. The first folder that matches counts.
LAYERS = {
    "client/cli/": ("client/sparsed.h",),
    "client/examples/": ("client/sparsed.h", "sparsed.h"),
    "client/": ("rpc/", "proto/"),
    "daemon/": ("rpc/", "proto/", "dist/", "kernels/"),
    "rpc/": ("proto/",),
    "dist/": ("kernels/",),
    "kernels/": (),
    "proto/": (),
}
# The one folder that may include each library's headers.
LIBRARIES = {
    r"zmq\.h": "rpc/",
    r"mpi(-ext)?\.h": "dist/",
    r"(hip|hipsparse|rocprim|cub)/.*|(cuda|cusparse|hipsparse).*\.h": "kernels/gpu/",
}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])(.*?)[>"]')


def fault(source: str, header: str, is_own: bool) -> str | None:
    layer = next((folder for folder in LAYERS if source.startswith(folder)), None)
    if layer is None:
        return None
    for pattern, folder in LIBRARIES.items():
        if re.fullmatch(pattern, header) and not source.startswith(folder):
            return f"only {folder} may include {header}"
    if is_own and not header.startswith((layer, *SHARED, *LAYERS[layer])):
        return f"{layer} may not include {header}"
    return None


def main() -> int:
    faults = [
        f"{source}:{number}: {message}"
        for source in sys.argv[1:]
        for number, line in enumerate(Path(source).read_text().splitlines(), 1)
        if (match := INCLUDE.match(line)) and (message := fault(source, match[2], match[1] == '"'))
    ]
    print(*faults, sep="\n", end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
