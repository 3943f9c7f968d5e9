"""What the build makes of a site's compilers, which small scripts stand for."""

import os

import pytest

from installing import PLAIN
from support import ROOT, require_program, run


@pytest.fixture
def tool(tmp_path):
    def write(name, body):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
        return tmp_path / name

    return write


def make(tmp_path, *arguments, **env):
    command = [require_program("make"), "-s", "-C", ROOT, f"BUILD={tmp_path}/build", *arguments]
    unset = dict.fromkeys(("HIP_TARGETS", "CRAYPE_VERSION"), "")
    return run(command, env={**PLAIN, **unset, "PATH": f"{tmp_path}:{os.environ['PATH']}", **env})


def hipcc(tool, known):
    """It knows these architectures, and an object that it makes holds its arguments."""
    return tool(
        "hipcc",
        f'for word; do case $word in --offload-arch=*) echo "{known}" | grep -qw "${{word#*=}}" || exit 1; esac; done\n'
        'case "$*" in *" -o "*) echo "$*" >"$word"; esac',
    )


@pytest.mark.parametrize(
    ("present", "known", "chosen", "complaint"),
    [
        ("gfx000", "gfx906 gfx908 gfx90a gfx1030", "gfx908 gfx90a", ""),
        ("", "gfx908 gfx90a gfx942 gfx950 gfx1100", "gfx908 gfx90a gfx942 gfx950", ""),
        ("gfx000 gfx942 gfx942 gfx1100", "gfx90a gfx942 gfx1100", "gfx1100 gfx942", ""),
        ("gfx000 gfx942", "gfx90a", "gfx90a", "has a gfx942 GPU"),
    ],
)
def test_the_default_targets(tool, present, known, chosen, complaint):
    tool("rocm_agent_enumerator", f"printf '%s\\n' {present}")
    done = run([ROOT / "kernels/gpu/hip-targets", hipcc(tool, known)])
    assert done.stdout == chosen + "\n"
    assert complaint in done.stderr and bool(complaint) == bool(done.stderr)


def test_other_targets_rebuild_and_are_remembered(tool, tmp_path):
    hipcc(tool, "gfx90a gfx942 gfx1100")
    tool("rocm_agent_enumerator", "echo gfx90a")
    objects = [tmp_path / f"build/obj/hip/kernels/gpu/{name}.o" for name in ("backend", "typed/multiply.2")]

    def built_for(*settings):
        make(tmp_path, "GPU=hip", *settings, *objects)
        return [
            [word[15:] for word in path.read_text().split() if word.startswith("--offload-arch=")] for path in objects
        ]

    assert built_for() == [["gfx90a"]] * 2
    for path in objects:
        os.utime(path, (path.stat().st_mtime - 1,) * 2)
    assert built_for("HIP_TARGETS=gfx942 gfx1100") == [["gfx942", "gfx1100"]] * 2
    times = [path.stat().st_mtime_ns for path in objects]
    assert built_for() == built_for("HIP_TARGETS=gfx942 gfx1100") == [["gfx942", "gfx1100"]] * 2
    assert [path.stat().st_mtime_ns for path in objects] == times


def daemon_commands(tmp_path, *settings, **env):
    return make(tmp_path, "--dry-run", "GPU=none", *settings, f"{tmp_path}/build/bin/sparsed", **env).stdout


@pytest.mark.parametrize(
    ("shown", "kept"),
    [
        ("-Wl,-rpath -Wl,/opt/mpi/lib -Wl,--enable-new-dtags -lmpi",) * 2,
        ("-Xlinker -rpath -Xlinker /opt/mpi/lib -lmpi", "-Wl,-rpath -Wl,/opt/mpi/lib -lmpi"),
    ],
)
def test_the_wrapper_s_run_path_is_kept(tool, tmp_path, shown, kept):
    wrapper = tool("mpicc", f"echo gcc -flto -I/opt/mpi/include -L/opt/mpi/lib {shown}")
    commands = daemon_commands(tmp_path, f"MPICC={wrapper}")
    assert f"-L/opt/mpi/lib {kept} " in commands.splitlines()[-1]
    assert "-isystem /opt/mpi/include" in commands and "-flto" not in commands


def test_cray_s_wrapper(tool, tmp_path):
    libraries = "-L/opt/cray/lib -Wl,--as-needed,-lmpi_gnu_91,--no-as-needed -lmpi_gtl_hsa"
    tool("cc", f"case $1 in *=cflags) echo -I/opt/cray/include;; *=libs) echo {libraries};; *) exit 1;; esac")
    commands = daemon_commands(tmp_path, CRAYPE_VERSION="2.7.23")
    assert libraries in commands.splitlines()[-1]
    assert "-isystem /opt/cray/include" in commands and """-DMPI_LAUNCHER='"mpiexec"'""" in commands


@pytest.mark.parametrize(
    ("scratch", "spills", "status", "fault"),
    [(0, 0, 0, ""), (16, 0, 0, "k uses 16 bytes of scratch"), (0, 3, 0, "k spills 3 vector"), (0, 0, 1, "")],
)
def test_the_strict_compiler(tool, tmp_path, scratch, spills, status, fault):
    remarks = ["Function Name: k", f"ScratchSize [bytes/lane]: {scratch}", "SGPRs Spill: 9", f"VGPRs Spill: {spills}"]
    lines = [f"echo 'a.hip:2:1: remark:     {text} [-Rpass-analysis=kernel-resource-usage]' >&2" for text in remarks]
    tool("hipcc", "\n".join([*lines, f"exit {status}"]))
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = run([ROOT / "tests/rocm/strict-hipcc", "-c", "a.hip"], env=env, status=int(bool(fault or status)))
    assert fault in done.stderr and bool(fault) == bool(done.stderr)
