"""Runs the console examples of the README and the docs, and holds the reference page to the program."""

import os
import re
import sys

import pytest

from support import BUILD, ROOT, run, sparsectl

CONSOLE = re.compile(r"^```console\n(.*?)^```", re.MULTILINE | re.DOTALL)
EXAMPLE = re.compile(r"^```(console|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*(?:\n> .*)*)", re.MULTILINE)
PAGES = [
    page for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))] if CONSOLE.search(page.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_console_examples_run(page, tmp_path):
    """A page is one shell session. Each line that starts with "$ ", with its "> " lines, must succeed, and so
    must each block of Python."""
    commands = []
    for kind, block in EXAMPLE.findall(page.read_text()):
        commands += COMMAND.findall(block) if kind == "console" else [f"{sys.executable} - <<'END'\n{block}END"]
    script = "\n".join(["trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT", *commands]).replace("\n> ", "\n")
    path = os.pathsep.join([str(BUILD / "bin"), os.path.dirname(sys.executable), os.environ["PATH"]])
    env = {"PATH": path, "PYTHONPATH": os.pathsep.join([str(ROOT / "client/python"), *sys.path])}
    assert commands
    run(["bash", "-exo", "pipefail", "-c", script], cwd=tmp_path, env=env)


def test_excerpts_are_from_the_examples_that_other_tests_run():
    page = (ROOT / "docs/c-api.md").read_text()
    excerpts = re.findall(r"\]\(([^)]+)\):\n\n```(?:c|fortran)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert len(excerpts) == page.count("```c\n") + page.count("```fortran\n") > 0
    for source, excerpt in excerpts:
        lines = map(str.strip, (ROOT / "docs" / source).read_text().splitlines())
        assert [line for line in map(str.strip, excerpt.splitlines()) if line and line not in lines] == [], source


def test_every_command_and_option_is_documented():
    text = (ROOT / "docs/command-line.md").read_text()
    for command in sparsectl("--complete").stdout.split():
        assert re.search(rf"`{command}\b", text), command
        for option in sparsectl("--complete", command).stdout.split():
            assert re.search(rf"{option}\b(?!-)", text), option


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name} links to {path}#{anchor}")
    assert broken == []


def test_the_demo_solves():
    output = run([ROOT / "deploy/demo", BUILD / "bin"]).stdout
    residuals = re.findall(r"true residual .*? = (\S+),", output)
    assert "bracket: 2947 x 2947" in output
    assert len(residuals) == 2 and max(map(float, residuals)) <= 1e-8
