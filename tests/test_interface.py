"""What `help`, an editor and a type checker see of the Python interface."""

import doctest
import inspect
import re
import subprocess
import sys
from pathlib import Path

import jedi
import pytest

import brierly
import brierly.grids
import brierly.sklearn
from brierly.options import declared
from brierly.options.score import ScoreOptions
from brierly.results.base import Result

ROOT = Path(__file__).parents[1]
ROWS = {"p": [0.7, 0.4], "y": [1, 0]}
VERBS = ("score", "compare", "rank", "audit", "recalibrate", "monitor", "draft_plan")
# Users are handed these, and never call the class.
HANDED_OUT = (brierly.Plan, brierly.Correction)


def public():
    found = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in (brierly, brierly.grids, brierly.sklearn)
        for name in module.__all__
        if name not in ("__version__", "Journal")
    }
    for owner in (Result, *filter(inspect.isclass, list(found.values()))):
        for name in vars(owner):
            # Only scikit-learn calls get_metadata_routing.
            is_public = not name.startswith("_") and name != "get_metadata_routing"
            if is_public and inspect.isroutine(method := getattr(owner, name, None)):
                found[f"{owner.__name__}.{name}"] = method
    return found


@pytest.mark.parametrize("name", public())
def test_each_public_callable_is_documented_and_its_example_runs(name, tmp_path, monkeypatch):
    function = public()[name]
    text, signature = inspect.getdoc(function), inspect.signature(function)
    job, *rest = re.split(r"^(Parameters|Returns|References|Examples):\n", text, flags=re.M)
    parts = dict(zip(rest[::2], rest[1::2], strict=True))
    assert job.strip()

    wanted = (
        [] if function in HANDED_OUT else [one for one in signature.parameters if one != "self"]
    )
    assert re.findall(r"^    \**(\w+)(?::| \()", parts.get("Parameters", ""), re.M) == wanted
    gives = not inspect.isclass(function) and signature.return_annotation is not None
    assert ("Returns" in parts) == gives
    pages = re.findall(r"docs/\S+\.md", parts["References"])
    assert pages and all((ROOT / page).exists() for page in pages)

    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(parts["Examples"], {}, name, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried > 1 and not failed


def test_a_signature_has_just_the_options_that_apply():
    def keywords(function):
        return set(inspect.signature(function).parameters)

    assert keywords(brierly.score) == {"source", *declared(ScoreOptions)}
    assert keywords(brierly.rank) & {"rule", "baseline", "threshold"} == {"rule", "baseline"}
    assert keywords(brierly.Summary) & {"by", "cluster", "bootstrap", "fair", "sd"} == {"by"}
    assert inspect.signature(brierly.monitor).parameters["window"].default == 200


@pytest.mark.parametrize("name", VERBS)
def test_a_mistyped_keyword_is_bad_input(name):
    with pytest.raises(brierly.InputError, match="Did you mean weight"):
        getattr(brierly, name)(ROWS, wieght="w")


def test_a_mistyped_keyword_of_a_grid_score_is_bad_input():
    with pytest.raises(brierly.InputError, match="Did you mean keep"):
        brierly.grids.brier(None, None, kep="time")


PROGRAM = """\
from datetime import date, timedelta
from pathlib import Path

import brierly

result = brierly.score("f.csv", prob=["a", "b"], by="site", bins=[0, 0.5, 1], level=0.9)
brierly.score(Path("f.csv"), prob={0: "no", 1: "yes"}, positive=1, as_of=date.today())
brierly.monitor("f.csv", window=timedelta(90), plan=brierly.draft_plan("f.csv", event="Rain"))
total = brierly.Summary(prob="p")
total += brierly.Summary.load("a.npz").update("f.csv")
fix: brierly.Correction = brierly.recalibrate("f.csv", method="beta").correction
fix.apply_table("new.csv", prob="p")
used: int = result.rows.used
brierly.score("f.csv", porb="p")  # call-arg
brierly.compare("f.csv", level="high")  # arg-type
brierly.rank("f.csv", rule="bier")  # arg-type
brierly.rank("f.csv", threshold=0.5)  # call-arg
brierly.audit("f.csv", percent="yes")  # arg-type
brierly.draft_plan("f.csv", evnet="Rain")  # call-arg
brierly.Summary(cluster="site")  # call-arg
fix.apply_table("new.csv", outcome="y")  # call-arg
result.chart("roc", colour="red")  # call-arg
brierly.scores("f.csv")  # attr-defined
"""


def test_mypy_finds_just_the_slips(tmp_path, monkeypatch):
    (tmp_path / "program.py").write_text(PROGRAM)
    # Large libraries have no part in this, and take long to read.
    skipped = ("altair", "dask", "distributed", "numpy", "polars", "rich", "scipy", "xarray")
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nstrict = True\nfollow_imports = silent\ncache_dir = cache\n"
        f"[mypy-{','.join(f'{name}.*' for name in skipped)}]\n"
        "follow_imports = skip\nfollow_imports_for_stubs = True\n"
    )
    monkeypatch.setenv("MYPYPATH", str(ROOT / "src"))
    command = [sys.executable, "-m", "mypy", "program.py"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    lines = enumerate(PROGRAM.splitlines(), 1)
    marked = [(str(at), line.partition("# ")[2]) for at, line in lines if "#" in line]
    assert re.findall(r":(\d+): error: .*\[([a-z-]+)\]$", ran.stdout, re.M) == marked, ran.stdout


@pytest.mark.parametrize("name", ["score", "Summary"])
def test_an_editor_completes_a_keyword_and_shows_its_meaning(name, tmp_path, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path))
    script = jedi.Script(
        f"import brierly\nbrierly.{name}(date_or",
        project=jedi.Project(ROOT / "src"),
        environment=jedi.InterpreterEnvironment(),
    )
    assert [one.name for one in script.complete()] == ["date_order="]
    assert "date_order: Whether 01/02/2026" in script.get_signatures()[0].docstring()
