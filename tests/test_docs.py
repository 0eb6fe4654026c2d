"""The manual's examples run, and print what it shows."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from tests.commands import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^ *```(python|console)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
WITH_EXAMPLES = [page for page in PAGES if FENCED.search(page.read_text())]


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=name_of)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BRIERLY_JOURNAL", str(tmp_path / "journal.db"))
    names = {"__name__": "docs"}
    for language, code in FENCED.findall(page.read_text()):
        if language == "python":
            exec(compile(code, name_of(page), "exec"), names)
            continue
        for example in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:]:
            typed, shown = re.fullmatch(r"((?:.*\\\n)*.*)\n((?s:.*))", example).groups()
            check_command(shlex.split(typed.replace("\\\n", " "), comments=True), shown)


def check_command(words, shown):
    assert words[0] == "brierly", "other commands belong in a sh block"
    ran = run(*words[1:])
    assert ran.status in (0, 3) or shown.startswith("brierly:"), ran.err
    printed = " ".join((ran.out + ran.err).split())
    for stretch in " ".join(shown.split()).split("..."):
        assert stretch.strip() in printed, f"{shlex.join(words)} printed:\n{ran.out}{ran.err}"
        printed = printed.split(stretch.strip(), 1)[1] if stretch.strip() else printed


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    indexes = readme + "".join(page.read_text() for page in PAGES if page.name == "README.md")
    assert [page for page in PAGES[1:] if f"{page.name})" not in indexes] == []


def test_the_reference_and_the_stub_are_current():
    maker = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    assert maker["page"]() == maker["PAGE"].read_text(), "run: python docs/make_reference.py"
    assert maker["stub"]() == maker["STUB"].read_text(), "run: python docs/make_reference.py"
