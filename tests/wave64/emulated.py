"""Running our programs on the emulator, whatever back end the rest of the suite uses."""

import pytest

from support import BUILD, EMULATED

MODULES = BUILD / "wave64"
needs_emulator = pytest.mark.skipif(not EMULATED, reason="`make test-wave64` runs it")


def emulated(**machine):
    """The environment of an emulated machine. runtime.cpp lists what it takes."""
    return {f"WAVE64_{name.upper()}": str(value) for name, value in machine.items()}
