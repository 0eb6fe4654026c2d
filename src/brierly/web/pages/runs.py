"""The result of a kept form, with the choices that made it."""

from collections.abc import Iterator
from typing import Any

from fastapi import Request, Response

from brierly.errors import InputError
from brierly.results.base import Result
from brierly.web.answers import link, see
from brierly.web.asking import ask
from brierly.web.forms import Values, as_words
from brierly.web.kept import Kept, KeptRun
from brierly.web.pages.results import shown
from brierly.web.terms import labels, terms_of


def result_of(kept: Kept, run: KeptRun) -> Result:
    """Only the latest is held, since a result can be large."""
    if (latest := kept.latest) is None or latest[0] is not run:
        beside: dict[str, Any] = dict(run.files, plan=run.plan)
        latest = kept.latest = run, ask(run.verb, beside.pop("file"), run.options, beside)
    return latest[1]


def run_page(request: Request, kept: Kept, name: str, form_path: str, **around: Any) -> Response:
    """A run that is gone or fails leads back to its form."""
    if (run := kept.runs.get(name)) is None:
        return see(form_path)
    try:
        result, file = result_of(kept, run), run.files["file"]
    except InputError as error:
        kept.put(Values(run.typed), error)
        return see(form_path)
    back = link(form_path, run=name)

    def address_of(option: str) -> str | None:
        if option == "plan":
            return around["plan"] or f"{back}#plan"
        return f"{back}#{run.anchors[option]}" if option in run.anchors else None

    return shown(
        result,
        request.query_params,
        file.name,
        f"{form_path}/{name}",
        source=file,
        terms=terms_of(address_of),
        choices=[(labels()[key], value, address_of(key)) for key, value in _choices(run)],
        kept=kept,
        run=name,
        back=back,
        **around,
    )


def _choices(run: KeptRun) -> Iterator[tuple[str, list[str]]]:
    planned = {**run.plan.options, **run.plan.audit} if run.plan else {}
    for option, value in (planned | dict(run.options)).items():
        each = value if isinstance(value, list | tuple) and option != "bins" else [value]
        said = ["Yes" if one is True else as_words(one) for one in each if one is not False]
        if said:
            yield option, said
    yield from ((option, [file.name]) for option, file in run.files.items() if option != "file")
