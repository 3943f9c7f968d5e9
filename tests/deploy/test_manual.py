"""Runs the console examples of the README and the docs, and holds the reference page to the program."""

import os
import re
import sys

import pytest

from support import BUILD, ROOT, run, sparsectl

CONSOLE = re.compile(r"^```console\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*(?:\n> .*)*)", re.MULTILINE)
PAGES = [
    page for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))] if CONSOLE.search(page.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_console_examples_run(page, tmp_path):
    """A page is one shell session. Each line that starts with "$ ", with its "> " lines, must succeed."""
    commands = [command for block in CONSOLE.findall(page.read_text()) for command in COMMAND.findall(block)]
    script = "\n".join(["trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT", *commands]).replace("\n> ", "\n")
    path = os.pathsep.join([str(BUILD / "bin"), os.path.dirname(sys.executable), os.environ["PATH"]])
    assert commands
    run(["bash", "-exo", "pipefail", "-c", script], cwd=tmp_path, env={"PATH": path})


def test_every_command_and_option_is_documented():
    text = (ROOT / "docs/command-line.md").read_text()
    for command in sparsectl("--complete").stdout.split():
        assert re.search(rf"`{command}\b", text), command
        for option in sparsectl("--complete", command).stdout.split():
            assert re.search(rf"{option}\b(?!-)", text), option


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!\w+:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_demo_solves():
    residual = re.search(r"true residual .* = (\S+),", run([ROOT / "deploy/demo", BUILD / "bin"]).stdout)
    assert float(residual[1]) <= 1e-8
