"""The package as users get it: its schema, its manual page, and installing it outside the checkout."""

import inspect
import re
import sys
import zipfile

import pytest
from google.protobuf import descriptor_pb2

import sparsed
from support import BUILD, ROOT, SPARSED, require_program, run

PACKAGE = ROOT / "client/python"
PAGE = ROOT / "docs/python.md"
SOLVE = """
import sparsed
print(sparsed.__file__, sparsed.solve([[2, -1], [-1, 2]], [0, 3], method="direct").round(6).tolist())
"""
OLDEST = ["protobuf==3.20.3", "pyzmq==24.0.1", "numpy==1.24.0", "scipy==1.9.3"]


def pip(*arguments, python=sys.executable):
    run([python, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments], timeout=900)


def git_url():
    require_program("git")
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    return f"git+{ROOT.as_uri()}#subdirectory=client/python"


def check_solves(python, folder, path=""):
    """Runs in `folder`, from which the package must have come too."""
    output = run(
        [python, "-c", SOLVE], cwd=folder, env={"PYTHONPATH": str(path), "SPARSED_DAEMON": str(SPARSED)}
    ).stdout
    assert output.startswith(str(folder)) and output.endswith(" [1.0, 2.0]\n")


def test_the_compiled_schema_is_that_of_the_proto_file():
    ours, current = (
        descriptor_pb2.FileDescriptorSet.FromString(path.read_bytes()).file[0]
        for path in (PACKAGE / "sparsed/schema.binpb", BUILD / "tests/sparsed.desc")
    )
    ours.name = current.name
    assert ours == current, "run `make python-schema`"


def test_the_version_is_that_of_the_daemon():
    assert sparsed.__version__ in run([SPARSED, "--version"]).stdout.split()


def test_the_manuals_examples_run(tmp_path):
    """The page is one program."""
    blocks = re.findall(r"^```python\n(.*?)^```", PAGE.read_text(), re.MULTILINE | re.DOTALL)
    assert len(blocks) > 5
    env = {"PYTHONPATH": ":".join([str(PACKAGE), *sys.path]), "SPARSED_DAEMON": str(SPARSED)}
    run([sys.executable, "-W", "error::ResourceWarning", "-"], input="\n".join(blocks), cwd=tmp_path, env=env)


def test_the_manual_names_everything_public():
    classes = [sparsed.Client, sparsed.Matrix, sparsed.Vector, sparsed.Solver, sparsed.Assembly]
    names = {*sparsed.__all__, *sparsed.SolveOptions.__annotations__, *sparsed.Storage.__annotations__}
    names |= {name for kind in classes for name, _ in inspect.getmembers(kind) if not name.startswith("_")}
    assert {name for name in names if not re.search(rf"\b{name}\b", PAGE.read_text())} == set()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installing_without_a_registry(source, tmp_path):
    pytest.importorskip("flit_core")
    pytest.importorskip("pip")
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    if source == "wheel":
        pip("wheel", *offline, "--wheel-dir", tmp_path, PACKAGE)
        (package,) = tmp_path.glob("sparsed-*-none-any.whl")
        assert "sparsed/py.typed" in zipfile.ZipFile(package).namelist()
    else:
        package = git_url()
    pip("install", *offline, "--target", tmp_path / "site", package)
    check_solves(sys.executable, tmp_path, tmp_path / "site")


@pytest.mark.slow
def test_installing_from_git_with_its_dependencies(tmp_path):
    """The new environment gets what the package declares and nothing else, so SciPy is absent."""
    run([sys.executable, "-m", "venv", tmp_path / "venv"])
    pip("install", git_url(), python=tmp_path / "venv/bin/python")
    check_solves(tmp_path / "venv/bin/python", tmp_path)


@pytest.mark.slow
@pytest.mark.timeout(1200)
@pytest.mark.skipif(sys.version_info >= (3, 12), reason="these releases have no wheels for this Python")
def test_with_old_dependencies(tmp_path):
    run([sys.executable, "-m", "venv", tmp_path / "venv"])
    python = tmp_path / "venv/bin/python"
    pip("install", "--only-binary", ":all:", "pytest", "pytest-timeout", "scikit-fem", *OLDEST, python=python)
    run([python, "-m", "pytest", "-p", "no:cacheprovider", "tests/python"], cwd=ROOT, timeout=900)
