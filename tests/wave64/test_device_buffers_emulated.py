"""The GPU module exports a buffer, and a client maps it through the emulator's stand-in for the driver."""

import sys

from emulated import MODULES, needs_emulator
from support import BUILD, ROOT, SPARSED, run

pytestmark = needs_emulator

# The emulator's memory is the host's, so a plain array on the capsule's address stands in for a GPU library.
PROGRAM = """
import ctypes, numpy as np, sparsed
from sparsed._device_array import _capsule_pointer

with sparsed.start() as client:
    memory = client.device_array(3)
    capsule = memory.__dlpack__(stream=1)
    tensor = _capsule_pointer(capsule, b"dltensor")
    assert tuple((ctypes.c_int32 * 2).from_address(tensor + 8)) == memory.__dlpack_device__() == (10, 0)
    x = np.ctypeslib.as_array((ctypes.c_double * 3).from_address(ctypes.c_void_p.from_address(tensor).value))
    x[:] = 2, 8, 24
    assert client._session.buffers.locate(x, x.dtype)
    print(client.matrix(np.diag([2, 4, 8])).solve(x, out=x).round(6).tolist())
    del x, capsule, memory
    client.ping()
"""


def test_a_client_maps_a_device_buffer():
    env = {"PYTHONPATH": str(ROOT / "client/python"), "SPARSED_DAEMON": str(SPARSED), "LD_LIBRARY_PATH": str(MODULES)}
    done = run([sys.executable, "-c", PROGRAM], env=env)
    assert (done.stdout, done.stderr) == ("[1.0, 2.0, 3.0]\n", "")


def test_so_does_the_c_library(daemon):
    run([BUILD / "tests" / "api_test", daemon.endpoint, "--device-buffers"], env={"LD_LIBRARY_PATH": str(MODULES)})
