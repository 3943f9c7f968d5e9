"""Times a solve from and to PyTorch's tensors on the GPU, beside the same solve with resident vectors.

Usage: device_solves.py [SIDE...], for Laplacians on cubes. It starts the daemon of $SPARSED_BUILD, or of build/.
"""

from __future__ import annotations

import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "client/python")]

import sparsed  # noqa: E402
from python.problems import laplacian  # noqa: E402
from support import Daemon  # noqa: E402

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
REPEATS = 15


def medians(actions: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The actions take turns, after one round that sets up."""
    times: dict[str, list[float]] = {name: [] for name in actions}
    for _ in range(1 + REPEATS):
        for name, action in actions.items():
            start = time.perf_counter()
            action()
            if DEVICE == "cuda":
                torch.cuda.synchronize()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def measure(client: sparsed.Client, side: int) -> None:
    matrix = laplacian(side, 3)
    arrays = (torch.tensor(array, device=DEVICE) for array in (matrix.indptr, matrix.indices, matrix.data))
    tensor, load = torch.sparse_csr_tensor(*arrays, matrix.shape), np.random.default_rng(0).random(side**3)
    a, b = client.matrix(tensor), torch.tensor(load, device=DEVICE)
    resident, x = client.vector(load), client.zeros(side**3)
    seconds = medians(
        {
            "resident vectors": lambda: a.solve(resident, out=x),
            "tensors": lambda: a.solve(b),
            "sparsed.torch.solve": lambda: sparsed.torch.solve(a, b),
            "the same with a sparse tensor": lambda: sparsed.torch.solve(tensor, b),
            "through the host": lambda: torch.as_tensor(a.solve(b.cpu().numpy()), device=DEVICE),
        }
    )
    answer, report = a.solve(b, report=True)
    residual = np.linalg.norm(load - matrix @ torch.as_tensor(answer).cpu().numpy()) / np.linalg.norm(load)
    print(f"poisson7:{side}, {report.method} with {report.preconditioner}, relative residual {residual:.1e}")
    for name, value in seconds.items():
        print(f"  {name}: {1e3 * value:.2f} ms, {value / seconds['resident vectors']:.2f} times", flush=True)


def main() -> None:
    with Daemon() as daemon, sparsed.connect(daemon.endpoint) as client:
        os.environ["SPARSED_ENDPOINT"] = daemon.endpoint
        for side in sys.argv[1:] or (64, 128):
            measure(client, int(side))


if __name__ == "__main__":
    main()
