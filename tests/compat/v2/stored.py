"""The objects and jobs in state/: how they were made, and what must come back. Frozen with the second release.

What store() made is in the manifest. What amend() did after a restart is only in the journal, as after a crash.
"""

import numpy as np
import scipy.sparse

N = 12
BAND = scipy.sparse.diags([-1.0, 4.0, -2.0], [-1, 0, 1], shape=(N, N), format="csr")
WIDE = ((np.arange(3 * N).reshape(3, N) % 3 == 0) * np.arange(N) * (1 - 2j)).astype(np.complex64)
BLOCK = np.arange(2 * N).reshape(N, 2) * (0.1 + 1j)
STEPS = np.arange(N)
LONG = 3000
ROD = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(LONG, LONG), format="csr")
ENDLESS = {"method": "bicg", "preconditioner": "none", "max_iterations": 10**9, "rtol": 1e-300}


def store(client):
    band = client.matrix(BAND, format="sell", slice_height=4).name("band")
    band.solver(preconditioner="split", fields=STEPS % 2, parameters="split.0.pc=lu", rtol=1e-12).name("fields")
    client.matrix(WIDE, format="hll").name("größe").share()
    client.matrix(BAND, dtype=np.float32).drop_plan().name("planless")
    client.vector(BLOCK).name("block")
    client.vector(STEPS * 1.0).name("removed")

    parts = client.assembly((N, N))
    parts.add_matrix(2, BAND)
    parts.add(5, [N - 1, 0, N - 1], [0, 0, 0], [1, 2, 3])
    parts.commit().name("parts")
    band.submit(BAND @ STEPS, detached=True, key="finished").result()


def amend(client):
    band = client.open_matrix("band").update(2 * BAND.data)
    client.remove("removed")
    client.vector(-STEPS * 1.0).name("added")
    band.submit(BAND @ STEPS, detached=True, key="journalled").result()
    client.matrix(ROD).submit(np.sin(np.arange(LONG)), detached=True, key="unfinished", **ENDLESS)


def held(matrix):
    return matrix.to_scipy().toarray()


def check(client):
    names = ["added", "band", "block", "fields", "größe", "parts", "planless"]
    assert sorted(info.name for info in client.objects()) == names
    band, planless, wide = map(client.open_matrix, ("band", "planless", "größe"))
    assert band.describe().format == "sell" and np.array_equal(held(band), 2 * BAND.toarray())
    assert planless.dtype == np.float32 and np.array_equal(held(planless), BAND.toarray())
    assert wide.dtype == np.complex64 and wide.describe().shared and np.array_equal(held(wide), WIDE)
    assert np.array_equal(client.open_vector("block"), BLOCK)
    assert np.array_equal(client.open_vector("added"), -STEPS)

    parts, expected = client.open_matrix("parts"), BAND.toarray()
    expected[[0, N - 1], 0] += [2, 4]
    assert np.array_equal(held(parts), expected)
    expected[[0, N - 1], 0] += [18, 36]
    assert np.array_equal(held(parts.update([10, 20, 30], part=5)), expected)

    x, report = client.open_solver("fields").solve(2 * BAND @ STEPS, report=True)
    assert report.preconditioner == "split" and np.allclose(x, STEPS, 0, 1e-9)
    assert np.allclose(client.job("finished").result(), STEPS, 0, 1e-5)
    assert np.allclose(client.job("journalled").result(), STEPS / 2, 0, 1e-5)
    assert band.submit(BAND @ STEPS, detached=True, key="journalled").id == client.job("journalled").id
    assert [job.rows for job in client.jobs() if job.key == "unfinished"] == [LONG]
    client.job("unfinished").forget()
