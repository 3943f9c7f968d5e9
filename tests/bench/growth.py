"""How time and memory grow at ten times the unknowns, from SciPy's arrays to x. It prints a table in Markdown.

It starts the daemon of $SPARSED_BUILD, or of build/, with the back end of $SPARSED_BACKEND.
"""

import sys
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "client/python")]

import sparsed  # noqa: E402
from python.problems import laplacian  # noqa: E402
from support import ON_GPU, Daemon  # noqa: E402

# The dimensions of a grid, and its two sides.
GRIDS = {2: (632, 2000), 3: (47, 101)} if ON_GPU else {2: (316, 1000), 3: (28, 60)}


def measure(a, method):
    """Seconds, and the most bytes of the daemon's budget that were in use."""
    b = np.ones(a.shape[0])
    with Daemon(spread=False) as daemon, sparsed.connect(daemon.endpoint) as client:
        client.matrix(laplacian(3)).solve(np.ones(9), method=method)
        start = time.perf_counter()
        x = client.matrix(a).solve(b, method=method)
        seconds = time.perf_counter() - start
        peak = client.status()["devices"][0]["peak_bytes"]
    assert np.linalg.norm(b - a @ x) <= 1e-8 * np.linalg.norm(b)
    return seconds, peak


def main():
    print("| Laplacian | Rows | Method | Seconds | Growth | Peak memory, MB | Growth |\n|" + " --- |" * 7)
    for dimensions, sides in GRIDS.items():
        small, large = (laplacian(side, dimensions) for side in sides)
        for method in ("auto", "direct"):
            (quick, little), (slow, much) = measure(small, method), measure(large, method)
            print(
                f"| {dimensions}-D | {small.shape[0]:,} and {large.shape[0]:,} | `{method}` "
                f"| {quick:.2f} and {slow:.2f} | {slow / quick:.1f}× "
                f"| {little / 1e6:,.0f} and {much / 1e6:,.0f} | {much / little:.1f}× |",
                flush=True,
            )


if __name__ == "__main__":
    main()
