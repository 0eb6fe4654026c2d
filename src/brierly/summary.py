"""Public summaries: score rows that arrive in batches, or in different places."""

import hashlib
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from brierly.errors import InputError
from brierly.evaluation import findings, load, stored
from brierly.evaluation.accumulator import Accumulator
from brierly.evaluation.entries import Finisher
from brierly.evaluation.fitted import Fitted
from brierly.evaluation.recipe import Recipe
from brierly.evaluation.run import Passes, on_scores
from brierly.evaluation.runner import batches
from brierly.options import Options, flag_name
from brierly.options.keywords import with_options
from brierly.options.large import LargeOptions
from brierly.results.base import Provenance, Rows, plain
from brierly.results.score import ScoreResult
from brierly.validate.roles import Roles
from brierly.verbs.score import own_rows
from brierly.version import __version__


@with_options(Options, only=lambda keyword, one: one.in_summary)
class Summary:
    """Sums from which `score`'s result follows, in memory that does not grow with the rows.

    The options are those of `score`, less any that needs to see rows together. Summaries with the
    same options add up with `+`.

    Parameters:
        **options

    References:
        docs/large-files.md

    Examples:
        >>> import brierly
        >>> here, there = brierly.Summary(prob="p"), brierly.Summary(prob="p")
        >>> here.update({"p": [0.7, 0.7], "y": [1, 0]}) + there.update({"p": [0.4], "y": [0]})
        <brierly.Summary of 3 rows>
    """

    def __init__(self, **options: Any) -> None:
        self._options = Options.of(options)
        if obstacle := self._options.not_in_summary:
            raise InputError(
                f"A summary cannot take {obstacle}. Give all the files to score instead.",
                code="option_clash",
                option=obstacle.option,
            )
        self._roles: Roles | None = None
        self._sums = Accumulator()
        self._digest = ""

    @property
    def rows(self) -> Rows:
        """How many rows were read, used and excluded so far."""
        return self._sums.ledger.rows

    def update(self, source: Any) -> Self:
        """Add rows. If they are refused, the summary stays as it was.

        Parameters:
            source: Anything that `score` reads.

        Returns:
            This summary.

        References:
            docs/large-files.md

        Examples:
            >>> import brierly
            >>> brierly.Summary().update({"p": [0.7, 0.4], "y": [1, 0]}).rows.used
            2
        """
        keywords = self._options.as_keywords() | {"independent": True}
        job = load.begin("score", source, keywords, LargeOptions)
        if obstacle := job.options.not_in_summary:
            raise InputError(
                f"A summary cannot take {job.source.name}, which implies {obstacle}. "
                "Give it to score instead.",
                code="option_clash",
            )
        with batches(job) as parts:
            sums = Passes.over(parts).sums(may_be_empty=True)
        self._add(job.roles, replace(sums, checks={}), job.digest.result())
        return self

    def __add__(self, other: "Summary") -> Self:
        if not isinstance(other, Summary):
            return NotImplemented
        ours, theirs = (plain(one._options) | {"given": None} for one in (self, other))
        if differing := [key for key in ours if ours[key] != theirs[key]]:
            raise InputError(
                f"These summaries differ in {flag_name(differing[0])}, and do not add up.",
                code="other_options",
            )
        both = type(self)(**self._options.as_keywords())
        for one in (self, other):
            if one._roles is not None:
                both._add(one._roles, one._sums, one._digest)
        return both

    def score(self) -> ScoreResult:
        """Score all rows so far. Row numbers count within each batch.

        Returns:
            A result like that of `brierly.score`.

        References:
            docs/large-files.md

        Examples:
            >>> import brierly
            >>> summary = brierly.Summary().update({"p": [0.7, 0.4], "y": [1, 0]})
            >>> round(summary.score().results[0].brier.value, 6)
            0.125
        """
        options, ledger = self._options, self._sums.ledger
        if self._roles is None:
            raise InputError(
                "The summary has no rows yet. Add some with update.", code="nothing_to_score"
            )
        load.refuse_unscorable("The summary", ledger, options)
        made = Provenance(
            *(__version__, "a summary", self._digest, None, options.seed, options.level, None),
            options.as_keywords(),
            load.reading(self._roles, ledger),
            "brierly.Summary.load(FILE).score()",
        )
        recipe = Recipe.of(options, self._roles)
        entries = Finisher(recipe, self._sums, Fitted.of(self._sums, recipe), {}).entries()
        found = [*on_scores(entries, self._sums), *own_rows(entries, options.forecaster)]
        return ScoreResult(
            results=entries,
            coverage=ledger.coverages,
            rows=ledger.rows,
            findings=findings.ordered([*found, *ledger.findings()]),
            made=made,
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the sums and the options.

        Parameters:
            path: The file to write.

        References:
            docs/formats/summary.md

        Examples:
            >>> import brierly
            >>> brierly.Summary().update({"p": [0.7, 0.4], "y": [1, 0]}).save("site.npz")
        """
        contents = stored.Contents(
            self._options.as_keywords(), self._roles, self._sums, self._digest
        )
        stored.write(contents, Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a saved summary.

        Parameters:
            path: A file that `save` wrote.

        Returns:
            The summary, ready for more rows.

        References:
            docs/formats/summary.md

        Examples:
            >>> import brierly
            >>> brierly.Summary().update({"p": [0.7, 0.4], "y": [1, 0]}).save("site.npz")
            >>> brierly.Summary.load("site.npz")
            <brierly.Summary of 2 rows>
        """
        contents = stored.read(Path(path))
        summary = cls(**contents.keywords)
        summary._roles, summary._sums, summary._digest = (
            contents.roles,
            contents.sums,
            contents.digest,
        )
        return summary

    def __repr__(self) -> str:
        return f"<brierly.Summary of {self.rows.read:,} rows>"

    def _add(self, roles: Roles, sums: Accumulator, digest: str) -> None:
        if self._roles not in (None, roles):
            raise InputError(
                "These rows have other columns than those before. Name them alike.",
                code="other_options",
            )
        self._sums += sums
        self._roles = roles
        self._digest = hashlib.sha256((self._digest + digest).encode()).hexdigest()
