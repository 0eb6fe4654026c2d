"""Importing into the journal. Nothing can be taken back, so a preview comes first."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from fastapi import APIRouter, Response

from brierly.errors import InputError, quoted
from brierly.journal import Journal
from brierly.journal.overview import overview_of
from brierly.journal.transfer import opens_like_export
from brierly.options import Options, declared
from brierly.options.journal_import import ImportOptions
from brierly.present import journal as words
from brierly.sources import Upload
from brierly.verbs.journal_import import Prepared, prepare
from brierly.web.answers import page, see
from brierly.web.asking import opened
from brierly.web.forms import Field, Form, Values, field_of, menu_of
from brierly.web.glance import Glance
from brierly.web.jobs import long_job
from brierly.web.kept import new_key
from brierly.web.pages.files import FILE
from brierly.web.pages.forecaster import NAME, Me
from brierly.web.site import Here, Key, Sent, once
from brierly.web.workers import in_worker

router = APIRouter()
_ROWS_SHOWN = 5
_READING = ("sheet", "encoding", "separator", "decimal", "date_order", "missing")
_MAIN = ("question", "id", "prob", "categories", "outcome", "due", "tag", "forecaster")
_MORE = ("issued", "resolved", "note", "model", "data_as_of", "percent", "positive", "void", "odds")
_CHOSEN = (*_MAIN, *_MORE, *_READING, "name")
_HELP = {
    "question": ("Question", "Its wording."),
    "id": ("Id", "What tells one question from another. Without it, the wording and due date do."),
    "prob": ("Chance", "Of yes. With several columns, each is a forecaster."),
    "outcome": ("Outcome", "Empty cells leave a question open."),
    "due": ("Due", "When the outcome should be known."),
    "tag": ("Tags", "To group by later."),
    "forecaster": ("Forecaster", "The column that says who made each forecast."),
}
_CATEGORIES = Field(
    "categories", "Or a chance for each category", "As outcome=column: H=home, D=draw, A=away"
)
_NOT_RESTORED = {
    "other_history": "This export is of another journal, and two histories cannot be merged. "
    "Nothing was recorded. It can be restored into an empty journal."
}
_OWN_NAME = replace(NAME, name="name", help="For forecasts that name no forecaster.", flag="")


@router.get("/journal/import")
def begin() -> Response:
    return see(f"/journal/import/{new_key()}")


@router.get("/journal/import/{key}")
@long_job
def show(site: Here, key: Key, me: Me) -> Response:
    kept = site.forms.get(key)
    form, file = kept.form.copy().add(FILE, _OWN_NAME), kept.files.get("file")
    form.values.setdefault("name", me)
    shown: dict[str, Any] = {"glance": None, "preview": None, "is_export": False}
    shown |= {"main": _MAIN, "more": _MORE, "reading": _READING}
    try:
        if file and opens_like_export(file.content):
            shown["is_export"] = True
        elif file:
            shown["glance"] = glance = _with_fields(form, file)
            if "prob" not in form.values:
                form.values.update(_guesses(glance))
                kept.put(Values(form.values), kept.error)
            task = partial(_preview, file, _keywords(form, glance))
            shown["preview"] = in_worker(task)
        if kept.error:
            raise kept.error
    except InputError as error:
        form.refuse(error, [name for name in form.fields if name != "name" or error.option == name])
    path, done = f"/journal/import/{key}", form.text("done").splitlines()
    return page("journal_import", form=form, kept=kept, path=path, done=done, **shown)


@router.post("/journal/import/{key}")
@long_job
@once
def choose(site: Here, sent: Sent, key: Key) -> Response:
    kept, journal = site.forms.keep(key), site.settings.journal
    before, form = (
        kept.form,
        Form(Values([(n, v) for n, v in sent.values.multi_items() if n in _CHOSEN])),
    )
    kept.take(sent.files)
    file = kept.files.get("file")
    kept.put(form.values, None if file else InputError("Choose a file first.", option="file"))
    # Choices that were changed since the preview get a new one.
    is_seen = not sent.files and all(form.all(n) == before.all(n) for n in _CHOSEN if n != "name")
    if file and is_seen and sent.values.get("action") == "import":
        try:
            kept.put(Values(done=_imported(journal, file, form.copy())))
            kept.drop_files("")
        except InputError as error:
            kept.put(form.values, error)
    return see(f"/journal/import/{key}")


def _with_fields(form: Form, file: Upload) -> Glance:
    options = declared(ImportOptions)
    form.add(*(field_of(name, options[name]) for name in _READING))
    glance = Glance.of(opened(file, Options.of(form.keywords(_READING))))
    form.add(*(field_of(name, options[name], glance.columns) for name in _MORE), _CATEGORIES)
    for name, (label, help) in _HELP.items():
        control: Any = "menus" if options[name].repeats else "menu"
        form.add(Field(name, label, help, control, menu_of(glance.columns), "None", f"--{name}"))
    return glance


def _guesses(glance: Glance) -> dict[str, str]:
    labels = glance.labels(glance.outcome)
    categories = glance.columns_for(labels) if len(labels) > 2 else {}
    chances = [] if categories else [one for one in glance.chances if one != glance.outcome]
    headed = {name: glance.headed(name) for name in (*_HELP, "issued", "resolved", "note")}
    headed |= {
        "prob": chances,
        "outcome": [glance.outcome],
        "due": headed["due"] or glance.headed("time"),
    }
    typed = ", ".join(f"{label}={column}" for label, column in categories.items())
    return {name: "".join(each[:1]) for name, each in headed.items()} | {"categories": typed}


def _keywords(form: Form, glance: Glance) -> dict[str, Any]:
    keywords = form.keywords((*_MAIN, *_MORE, *_READING))
    # Anything else would be taken for an expression.
    if (outcome := keywords.get("outcome")) and outcome not in glance.columns:
        raise InputError(f"The file has no column {quoted(outcome)}.", option="outcome")
    if categories := keywords.pop("categories", None):
        if "prob" in keywords:
            raise InputError("Give this or one column of chances, not both.", option="categories")
        keywords["prob"] = categories
    if not {"prob", "odds", "outcome"} & keywords.keys():
        raise InputError("Choose the column of chances, of outcomes, or both.", option="prob")
    if not {"id", "question"} & keywords.keys():
        message = "Choose the column that says what was forecast: its wording, or an id."
        raise InputError(message, option="question")
    return keywords


def _needs_name(found: Prepared) -> bool:
    return found.forecasts is not None and "forecaster" not in found.forecasts


def _preview(file: Upload, keywords: dict[str, Any]) -> dict[str, Any]:
    found = prepare(file, ImportOptions.of(keywords))
    parts = [part for part in (found.forecasts, found.outcomes) if part is not None]
    if not parts:
        raise InputError("No row of the file has a forecast or an outcome.", option="prob")
    top = parts[0].head(_ROWS_SHOWN)
    if len(parts) > 1:
        top = top.join(
            parts[1].select("row", "outcome"), on="row", how="left", maintain_order="left"
        )
    return {
        "forecasts": 0 if found.forecasts is None else found.forecasts.height,
        "outcomes": 0 if found.outcomes is None else found.outcomes.height,
        "needs_name": _needs_name(found),
        "notes": [*words.left_out(found.rows), *found.reading],
        "columns": [_heading(column) for column in top.columns[1:]],
        "lines": [(row[0], [*map(_cell, row[1:])]) for row in top.rows()],
    }


def _heading(column: str) -> str:
    kind, _, name = column.partition("_")
    return {"prob": f"Chance {name}", "tag": f"Tag {name}"}.get(kind, column.capitalize()).strip()


def _cell(value: object) -> str:
    return words.chance(value) if isinstance(value, float) else "" if value is None else str(value)


def _imported(journal: Journal, file: Upload, form: Form) -> str:
    if opens_like_export(file.content):
        return in_worker(partial(_restore, journal, file))
    keywords = _keywords(form, _with_fields(form, file))
    return in_worker(partial(_record, journal, file, keywords, form.text("name").strip()))


def _record(journal: Journal, file: Upload, keywords: dict[str, Any], name: str) -> str:
    found = prepare(file, ImportOptions.of(keywords))
    if found.forecasts is not None and _needs_name(found):
        if not name and journal.count():
            raise InputError("Say whose forecasts these are.", option="name")
        found = replace(found, forecasts=found.forecasts.with_columns(forecaster=pl.lit(name)))
    said = words.recorded(found.record_in(journal))
    overview_of(journal.path)  # Which indexes it, so that the list need not wait.
    return "\n".join(said)


def _restore(journal: Journal, file: Upload) -> str:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "export")).write_bytes(file.content)
        try:
            restored = journal.restore(path)
        except InputError as error:
            message = _NOT_RESTORED.get(error.code, str(error).replace(str(path), file.name))
            raise InputError(message, code=error.code) from None
    overview_of(journal.path)
    return words.restored(restored)
