"""A drafted plan as a file, and what to do next."""

from collections.abc import Iterable
from pathlib import Path

from brierly.errors import InputError, printable
from brierly.plan import Plan
from brierly.writing import new_file


def save(plan: Plan, path: Path, inputs: Iterable[Path], force: bool) -> None:
    with new_file(path, inputs) as file:
        if path.exists() and not force:
            raise InputError(
                f"{printable(path)} exists already. Choose another name with --to, or replace it "
                "with --force.",
                code="would_overwrite",
                option="to",
            )
        # As bytes, so that the file's digest is the plan's on every system.
        file.write(plan.text.encode())


def summary(plan: Plan) -> str:
    blank = ", ".join(plan.blanks)
    return f"Wrote {plan.name}. Nothing was scored.\n" + (
        f"Still to fill in: {blank}." if blank else "Commit it before anyone sees a result."
    )
