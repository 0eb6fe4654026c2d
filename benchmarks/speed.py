"""Times every case beside its peer and prints Markdown tables.

    python -m benchmarks.speed [PAGE ...] [--only PATTERN] [--manual]

A page is the end of a file name here: `score` runs speed_score.py.
"""

import argparse
import compileall
import re
from importlib import import_module
from pathlib import Path

import brierly
from benchmarks.timing import Case, measure

# The lines that docs/performance.md shows, by page.
MANUAL = {
    "score": "",
    "shapes": r"^`(score|rps)`, 100( of 3 categories)?$|^`score`, 10 M$|`compare`",
    "classifiers": "",
    "grids": "",
    "audit": "censored, no test",
    "rank": "--issued",
    "large": "100 M$|weights|groups|days|two forecasters",
    "verbs": "10 M$",
    "journal": "again",
    "sources": "hub of 400|by numbers|no --id",
}


def main() -> None:
    pages = sorted(
        path.stem.removeprefix("speed_") for path in Path(__file__).parent.glob("speed_*.py")
    )
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", default=pages)
    parser.add_argument("--only", default="", help="time only work whose name matches this")
    parser.add_argument("--manual", action="store_true", help="time only the manual's lines")
    asked = parser.parse_args()
    # Installed packages come compiled, and so do the peers.
    compileall.compile_dir(Path(brierly.__file__).parent, quiet=1)
    for page, wanted in (
        MANUAL if asked.manual else dict.fromkeys(asked.pages, asked.only)
    ).items():
        module = import_module(f"benchmarks.speed_{page}")
        print(f"\n### {(module.__doc__ or page).splitlines()[0].rstrip('.')}\n")
        print(
            "| work | beside | brierly | theirs | ratio | goal |\n"
            "| --- | --- | ---: | ---: | ---: | --- |"
        )
        for case in module.cases():
            if re.search(wanted, case.work):
                print(line(case), flush=True)


def line(case: Case) -> str:
    ours, theirs = measure(case)
    ratio = theirs[0] / ours[0]
    goal = "" if case.goal is None else f"{case.goal:.2g}" + " **missed**" * (ratio < case.goal)
    shown = f"{ratio:,.0f}" if ratio >= 20 else f"{ratio:.1f}" if ratio >= 2 else f"{ratio:.2f}"
    return f"| {case.work} | {case.peer} | {cost(*ours)} | {cost(*theirs)} | {shown} | {goal} |"


def cost(seconds: float, peak: object) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}" + (f", {peak / 1e6:,.0f} MB" if peak else "")


if __name__ == "__main__":
    main()
