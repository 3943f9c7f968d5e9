"""Clients that keep groups of every size at work beside a test, and whose answers must keep their bits."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.sparse.linalg

from service.shipping import ShippingClient
from service.wire import CG, Client, Refusal, laplacian, status_of


def answers_of(client, a, b):
    """Each matrix is placed anew while the last two are still there, and b follows it."""
    vector, matrices = client.vector(b), []
    while True:
        matrices.append(client.put(a))
        job = client.submit(matrices[-1], vector, options=CG)
        yield client.collect(job)[0]
        client.call("job_forget", job=job)
        if len(matrices) > 2:
            client.call("destroy", handle=matrices.pop(0))


def keep_solving(endpoint, rows, stop, has_faults):
    a, b, answers = laplacian(rows, 0.1), np.sin(1 + np.arange(rows)), []
    while len(answers) < 3 or not stop.is_set():
        with (Client if has_faults else ShippingClient)(endpoint) as client:
            try:
                for x in answers_of(client, a, b):
                    answers.append(x)
                    if stop.wait(0.005) and len(answers) >= 3:
                        break
            except Refusal as refusal:
                if not has_faults or status_of(refusal.reply) != "no_memory":
                    raise
    np.testing.assert_allclose(answers[0], scipy.sparse.linalg.spsolve(a.tocsc(), b), atol=1e-6)
    np.testing.assert_array_equal(answers, [answers[0]] * len(answers))
    return len(answers)


@contextlib.contextmanager
def neighbours(endpoint, rows_per_rank, has_faults=False):
    """Their matrices need 1, 1, 2 and 4 ranks. Where allocations fail, they begin again."""
    stop = threading.Event()
    with ThreadPoolExecutor(4) as pool:
        sizes = [ranks * rows_per_rank + 1 for ranks in (1, 1, 2, 4)]
        work = [pool.submit(keep_solving, endpoint, rows, stop, has_faults) for rows in sizes]
        try:
            yield
        finally:
            stop.set()
        print("the neighbours placed and solved", [future.result() for future in work])
