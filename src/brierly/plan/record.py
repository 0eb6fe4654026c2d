"""`Plan`: a plan's exact text, and the checked values in it."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from brierly.errors import InputError, printable, without_password
from brierly.frozen import frozen
from brierly.options import Options
from brierly.options.audit import AuditOptions
from brierly.options.plan import Worksheet
from brierly.plan.tables import TABLES, read_tables
from brierly.plan.text import TO_FILL_IN, written
from brierly.plan.uploaded import check_harmless

LONGEST = 1_000_000
_UNNAMED = "plan.toml"


@frozen(slots=True)
class Plan:
    """An evaluation, fixed in advance. Every verb takes one, or its path, as `plan`.

    One comes from `draft_plan`, `read`, `parse` or `of`. `options` are shared; `audit` are audit's
    own. Paths in `audit` are ready to open: those written in the file start from the plan's folder.
    One that is typed as it is used has `is_saved` false, and may be `changed_from` a saved one.

    References:
        docs/formats/plan.md

    Examples:
        >>> import brierly
        >>> plan = brierly.Plan.of({"prob": "model", "outcome": "rained"})
        >>> brierly.score({"model": [0.7, 0.4], "rained": [1, 0]}, plan=plan).rows.used
        2
    """

    name: str
    text: str = field(repr=False)
    worksheet: Worksheet
    options: Mapping[str, Any]
    audit: Mapping[str, Any]
    path: Path | None = None
    is_saved: bool = True
    changed_from: "Plan | None" = None

    def __str__(self) -> str:
        return self.name

    @property
    def sha256(self) -> str:
        """The digest of its text, which each result records."""
        return sha256(self.text.encode()).hexdigest()

    @property
    def values(self) -> dict[str, Any]:
        """Everything that is stated, as `Plan.of` takes it."""
        return {**self.worksheet.as_keywords(), **self.options, **self.audit}

    @property
    def blanks(self) -> list[str]:
        """The declarations that every worksheet should have, and this one lacks."""
        return [key for key in TO_FILL_IN if not getattr(self.worksheet, key)]

    @classmethod
    def given(cls, plan: Any) -> "Plan":
        """Take the value of the option `plan`.

        Parameters:
            plan: A plan, or its path.

        Returns:
            The plan.

        References:
            docs/formats/plan.md

        Examples:
            >>> import brierly
            >>> plan = brierly.Plan.of({"bins": 5})
            >>> brierly.Plan.given(plan) is plan
            True
        """
        return plan if isinstance(plan, Plan) else cls.read(Options.of({"plan": plan}).plan or "")

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Plan":
        """Read a plan's file.

        Parameters:
            path: The TOML file.

        Returns:
            The plan.

        References:
            docs/formats/plan.md

        Examples:
            >>> import brierly
            >>> drafted = brierly.draft_plan({"p": [0.7, 0.4], "y": [1, 0]}, bins=5, to="plan.toml")
            >>> brierly.Plan.read("plan.toml").options["bins"]
            5
        """
        file, name = Path(os.path.expanduser(path)), printable(os.fspath(path))
        try:
            with file.open("rb") as stream:
                content = stream.read(LONGEST + 1)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(
                f"Cannot read the plan {name}: {reason}. `brierly plan FILE` drafts one.",
                code="unreadable",
            ) from None
        return replace(cls.parse(content, name, folder=file.parent), path=file)

    @classmethod
    def parse(
        cls,
        text: str | bytes,
        name: str = _UNNAMED,
        *,
        folder: Path | None = None,
        columns: Sequence[str] = (),
    ) -> "Plan":
        """Read a plan from its text.

        Parameters:
            text: The TOML.
            name: What messages call it.
            folder: Where it lies. Without this it is treated as an upload, which may name no file,
                and hold no expression beyond one comparison or difference.
            columns: The data's, which tell a name such as "won or lost" from an expression.

        Returns:
            The plan.

        References:
            docs/formats/plan.md

        Examples:
            >>> import brierly
            >>> brierly.Plan.parse(brierly.Plan.of({"bins": 5}).text).options
            {'bins': 5}
        """
        name = printable(name)
        if len(text) > LONGEST:
            raise InputError(
                f"{name} is too long for a plan: the limit is {LONGEST:,} bytes.", code="too_large"
            )
        try:
            text = (text if isinstance(text, bytes) else text.encode()).decode()
        except UnicodeError:
            raise InputError(
                f"{name} is not UTF-8 text, as a plan must be. Save it so.", code="unreadable"
            ) from None
        tables = read_tables(text, name)
        options, audit = tables["options"], tables["audit"]
        if folder is None:
            check_harmless(options | audit, name, columns)
        if folder is not None and "truth" in options:
            options["truth"] = _truth(options["truth"], lambda file: str(folder / file), name)
        if folder is not None and "training" in audit:
            audit["training"] = tuple(
                str(folder / os.path.expanduser(file)) for file in audit["training"]
            )
        return cls(name, text, Worksheet.of(tables["worksheet"]), options, audit)

    @classmethod
    def of(
        cls,
        values: Mapping[str, Any],
        name: str = _UNNAMED,
        *,
        folder: Path | None = None,
        columns: Sequence[str] = (),
        hints: Mapping[str, Any] | None = None,
        remarks: Iterable[str] = (),
    ) -> "Plan":
        """Write a commented plan.

        Parameters:
            values: Declarations and options, as typed text or Python values.
            name: What messages call it.
            folder: As in `parse`.
            columns: As in `parse`.
            hints: Values to write as comments, ready to be switched on.
            remarks: Comments for its top.

        Returns:
            The plan.

        References:
            docs/formats/plan.md

        Examples:
            >>> import brierly
            >>> brierly.Plan.of({"event": "Rain by noon", "level": "90%"}).values
            {'event': 'Rain by noon', 'level': 0.9}
        """
        declarations = {k: value for k, value in values.items() if k in TABLES["worksheet"]}
        options = {k: value for k, value in values.items() if k not in declarations}
        checked = Worksheet.of(declarations).as_keywords() | AuditOptions.of(options).as_keywords()
        if folder is not None and "training" in checked:
            checked["training"] = [_from(folder, file) for file in checked["training"]]
        if "truth" in checked:
            checked["truth"] = _truth(checked["truth"], partial(_from, folder or Path()), name)
        text = written(checked, hints or {}, remarks)
        return cls.parse(text, name, folder=folder, columns=columns)


def _truth(given: object, placed: Callable[[str], str], name: str) -> str:
    """A plan is made to be shared, so it holds no password."""
    if not isinstance(given, str) or without_password(given) != given:
        raise InputError(
            f"In {name}, truth must be a file, or a URL without its password. PostgreSQL takes "
            "that from PGPASSWORD or ~/.pgpass.",
            code="bad_plan",
            option="truth",
        )
    return given if "://" in given else placed(os.path.expanduser(given))


def _from(folder: Path, file: str) -> str:
    """The path from the plan's folder, so that plan and data can be moved together."""
    whole = Path(file).expanduser().resolve()
    try:
        return Path(os.path.relpath(whole, folder.resolve())).as_posix()
    except ValueError:  # It is on another drive.
        return whole.as_posix()
