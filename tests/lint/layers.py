"""The layers of the source, which includes.py enforces."""

from __future__ import annotations

# Headers that every folder may include.
SHARED = ("proto/types.h", "proto/units.h")

# What each top-level folder may include besides itself. The first folder that matches counts.
REACH = {
    "client/cli/": ("client/sparsed.h",),
    "client/examples/": ("client/sparsed.h", "sparsed.h"),
    "client/mpi/": ("sparsed_mpi.h",),
    "client/petsc/": ("plugin.h",),
    "client/": ("rpc/", "proto/"),
    "daemon/": ("rpc/", "proto/", "dist/", "kernels/"),
    "rpc/": ("proto/",),
    "dist/": ("kernels/",),
    "kernels/": (),
    "proto/": (),
}

# The parts of a folder, lowest first. Each includes only those before it, and the folder holds nothing else.
# A part is a subfolder, or the NAME that NAME.c, NAME.h and the private NAME_contents.h share. A folder at any depth
# may have a row; one without a row only has to be free of cycles.
LAYERS: dict[str, tuple[str, ...]] = {
    "dist/": ("comm", "host", "options", "linear", "assembly", "ops", "krylov", "direct", "precond", "solver"),
    "dist/precond/": ("precond", "support", "simple", "factors", "lu", "amg", "compose"),
    "daemon/": ("base", "channel", "store", "objects", "state", "handlers", "ranks", "front", "main"),
    "client/": ("sparsed", "transport", "calls", "api", "cli", "mpi", "petsc", "examples"),
    "client/transport/": (
        "gpu_mapping",
        "names",
        "repeats",
        "client",
        "ping",
        "heartbeat",
        "private_daemon",
        "exchange",
        "shipping",
        "joining",
    ),
    "client/calls/": ("options", "call", "arrays", "sinks", "shipments", "upload"),
    "client/api/": (
        "objects",
        "vector",
        "operands",
        "entries",
        "matrix",
        "assembly",
        "values",
        "report",
        "jobs",
        "solve",
        "connection",
    ),
    "client/cli/": (
        "files",
        "workloads",
        "pictures",
        "options",
        "terminal",
        "invocation",
        "output",
        "operands",
        "results",
        "commands",
        "help",
        "main",
    ),
}

# The only folders that may include each library's headers.
LIBRARIES = {
    r"zmq\.h": ("rpc/",),
    r"mpi(-ext)?\.h": ("dist/", "client/mpi/"),
    r"(hip|hipsparse|rocprim|cub)/.*|(cuda|cusparse|hipsparse).*\.h": ("kernels/gpu/",),
}
