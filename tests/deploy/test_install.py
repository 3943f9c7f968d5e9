"""`make install`, and what a C programmer and an administrator then do with it."""

import os
import re

import pytest

from installing import ANSWER, EXAMPLE, check_solves, clone, environment_of, make
from support import BUILD, ROOT, launch, require_program, run


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation of the build under test, staged with DESTDIR and then moved to its place."""
    if not (BUILD / "obj/libsparsed.o").exists() or "asan" in run(["ldd", BUILD / "bin/sparsectl"]).stdout:
        pytest.skip("needs a whole build without sanitizers")
    stage, prefix = tmp_path_factory.mktemp("stage"), tmp_path_factory.mktemp("root") / "usr"
    build = BUILD.relative_to(ROOT) if BUILD.is_relative_to(ROOT) else BUILD
    make(ROOT, "install", f"BUILD={build}", f"PREFIX={prefix}", f"DESTDIR={stage}")
    assert not prefix.exists()
    (stage / prefix.relative_to("/")).rename(prefix)
    yield prefix
    make(ROOT, "uninstall", f"PREFIX={prefix}")
    assert [path for path in prefix.rglob("*") if not path.is_dir()] == []


def test_the_installed_programs_solve(prefix):
    check_solves(prefix)


def test_the_library_exports_its_header_and_the_client_needs_no_mpi(prefix):
    library = prefix / "lib/libsparsed.so"
    declared = set(re.findall(r"SPARSED_API [^(;#]*?(sparsed_\w+)\(", (prefix / "include/sparsed.h").read_text()))
    assert {line.split()[-1] for line in run(["nm", "-D", "--defined-only", library]).stdout.splitlines()} == declared
    assert "soname: [libsparsed.so.0]" in run(["readelf", "-d", library]).stdout
    assert not re.search(r"lib(mpi|hip|amd|cuda)", run(["ldd", library, prefix / "bin/sparsectl"]).stdout)


def test_pkg_config(prefix, tmp_path):
    env = environment_of(prefix)
    flags = run(["pkg-config", "--cflags", "--libs", "sparsed"], env=env).stdout.split()
    run(["cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", EXAMPLE, *flags, "-o", tmp_path / "solve"])
    assert ANSWER in run([tmp_path / "solve"], env=env).stdout


def test_cmake_with_c_and_cpp(prefix, tmp_path, saved):
    saved("#include <sparsed.h>\nint main() { return *sparsed_version() == 0; }\n", "version.cpp")
    saved(
        "cmake_minimum_required(VERSION 3.13)\nproject(user C CXX)\nfind_package(sparsed 0.1 REQUIRED)\n"
        "add_compile_options(-Wall -Wextra -pedantic -Werror)\nset(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)\n"
        f"add_executable(solve {EXAMPLE})\ntarget_link_libraries(solve sparsed::static)\n"
        "add_executable(version version.cpp)\ntarget_link_libraries(version sparsed::sparsed)\n",
        "CMakeLists.txt",
    )
    env, build = environment_of(prefix), tmp_path / "build"
    run([require_program("cmake"), "-S", tmp_path, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}"], env=env)
    run(["cmake", "--build", build], env=env)
    run([build / "version"])
    assert ANSWER in run([build / "solve"], env=env).stdout


def test_an_mpi_program_builds_with_the_installed_source(prefix, tmp_path, saved):
    env, example = environment_of(prefix), prefix / "share/sparsed/examples/heat_mpi.c"
    mpicc = require_program("mpicc.mpich")
    flags = "$(pkg-config --variable=mpi_source sparsed) $(pkg-config --cflags --libs sparsed)"
    run(["sh", "-c", f"{mpicc} -std=c99 -pedantic -Wall -Wextra -Werror {example} {flags}"], env=env, cwd=tmp_path)
    saved(
        "cmake_minimum_required(VERSION 3.13)\nproject(user C)\nfind_package(sparsed REQUIRED)\n"
        f"add_executable(heat {example})\ntarget_link_libraries(heat sparsed::mpi)\n",
        "CMakeLists.txt",
    )
    run([require_program("cmake"), ".", f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_C_COMPILER={mpicc}"], cwd=tmp_path)
    run(["cmake", "--build", tmp_path])
    for program in ("a.out", "heat"):
        assert "centre 0.0736" in run(launch(2, tmp_path / program), env=env).stdout


@pytest.mark.slow
def test_fortran_programs_build_with_the_installed_sources(prefix, tmp_path, saved):
    env, examples = environment_of(prefix), prefix / "share/sparsed/examples"
    words = f"$(pkg-config --variable=fortran_sources sparsed)/sparsed.F90 {examples}/first_solve.f90"
    run(["sh", "-c", f"{require_program('gfortran')} {words} $(pkg-config --libs sparsed)"], env=env, cwd=tmp_path)
    assert "3.0000" in run([tmp_path / "a.out"], env=env).stdout
    saved(
        "cmake_minimum_required(VERSION 3.13)\nproject(user C Fortran)\nfind_package(sparsed REQUIRED)\n"
        f"add_executable(rod {examples}/rod_mpi.f90)\ntarget_link_libraries(rod sparsed::fortran_mpi)\n",
        "CMakeLists.txt",
    )
    compilers = {"CC": require_program("mpicc.mpich"), "FC": require_program("mpifort.mpich")}
    run([require_program("cmake"), "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"], env=compilers, cwd=tmp_path)
    run(["cmake", "--build", tmp_path / "build"])
    assert "centre 0.125000" in run(launch(2, tmp_path / "build/rod"), env=env).stdout


@pytest.mark.parametrize(
    ("line", "expected"),
    [("so", "solve"), ("solve a --max", "--max-iter"), ("info a --format h", "hll hyb"), ("solve a --rhs b", "")],
)
def test_bash_completion(prefix, line, expected):
    script = (
        f". {prefix}/share/bash-completion/completions/sparsectl; COMP_WORDS=(sparsectl {line});"
        'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _sparsectl sparsectl "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}";'
        'echo "${COMPREPLY[@]}"'
    )
    assert run(["bash", "-c", script], env=environment_of(prefix)).stdout.strip() == expected


def test_the_manual_pages_format_cleanly_and_have_every_flag(prefix):
    pages = {}
    for path in prefix.glob("share/man/man?/*"):
        done = run([require_program("man"), "--warnings", "-E", "ascii", "-l", path], env={"MANWIDTH": "200"})
        assert done.stderr == ""
        pages[path.stem] = done.stdout
    assert pages.keys() == {"sparsed", "sparsectl", "libsparsed"}
    for flag in re.findall(r"--[a-z-]+", run([prefix / "bin/sparsed", "--help"]).stdout):
        assert flag in pages["sparsed"]


def test_the_unit_passes_systemd_analyze(prefix):
    unit = prefix / "lib/systemd/system/sparsed.service"
    assert run([require_program("systemd-analyze"), "verify", "--recursive-errors=no", "--man=no", unit]).stderr == ""


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("mpi", ["mpich", "openmpi"])
def test_a_clone_builds_installs_and_solves(tmp_path, mpi):
    source, prefix = clone(tmp_path), tmp_path / "usr"
    make(source, "install", f"PREFIX={prefix}", f"MPICC={require_program(f'mpicc.{mpi}')}", "CFLAGS=-O1", "WERROR=1")
    make(source, "clean")
    assert ("libmpich" in run(["ldd", prefix / "bin/sparsed"]).stdout) == (mpi == "mpich")
    check_solves(
        prefix,
        {
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
        },
    )


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_debian_packages(tmp_path):
    require_program("dh")
    source = clone(tmp_path)
    make(source, "deb")
    packages = {path.name.split("_")[0]: path for path in source.glob("build/deb/*.deb") if "dbgsym" not in path.name}
    assert packages.keys() == {"sparsed", "sparsed-client", "libsparsed0", "libsparsed-dev"}
    for name, package in packages.items():
        assert ("mpi" in run(["dpkg-deb", "--field", package, "Depends"]).stdout) == (name == "sparsed")
        run(["dpkg-deb", "--extract", package, tmp_path / "root"])
    run(["apt-get", "install", "--simulate", *packages.values()])
    bare_system = "-o", f"Dir::State::status={os.devnull}"
    plan = run(["apt-get", "install", "--simulate", *bare_system, packages["sparsed-client"]]).stdout
    pulled = re.findall(r"(?m)^Inst (\S+)", plan)
    assert any("hdf5" in name for name in pulled) and not [name for name in pulled if "mpi" in name]
    check_solves(tmp_path / "root/usr")
