"""Applying a correction to new forecasts. Fitting one is a verb like the others."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from fastapi import APIRouter, Response

from brierly.correction import Correction, from_json, to_json
from brierly.errors import InputError
from brierly.results.recalibrate import RecalibrateResult
from brierly.sources import Upload
from brierly.sources.frames import flattened
from brierly.web.answers import csv_download, form_page, see, stem_of
from brierly.web.asking import checked
from brierly.web.forms import Field, Form, field_of
from brierly.web.jobs import long_job
from brierly.web.kept import Kept, new_key
from brierly.web.pages.files import FILE
from brierly.web.pages.runs import result_of
from brierly.web.roles import OPTIONS, READING
from brierly.web.site import Here, Key, Sent
from brierly.web.workers import in_worker

router = APIRouter()
_FILES = (
    Field("correction", "The correction", "The JSON file that a fit saved.", "file"),
    replace(FILE, name="new", label="New forecasts", help="They need no outcomes."),
)
_OPTIONS = ("prob", "odds", "percent", *READING)
_FIELDS = (FILE, *_FILES, *(field_of(name, OPTIONS[name]) for name in _OPTIONS))
_ROWS_SHOWN = 5


@router.get("/recalibrate")
def begin() -> Response:
    return see(f"/recalibrate/{new_key()}")


@router.get("/recalibrate/with/{file}/{name}")
@long_job
def begin_with(site: Here, file: Key, name: str, at: int = 1) -> Response:
    """With the correction of a result."""
    key, fitted = new_key(), site.forms.get(file)
    if run := fitted.runs.get(name):
        fit, saved = result_of(fitted, run), f"{stem_of(run.files['file'].name)}-correction.json"
        if isinstance(fit, RecalibrateResult) and 0 < at <= len(fit.corrections):
            content = to_json(fit.corrections[at - 1])
            site.forms.keep(key).take({"correction": Upload(saved, content)})
    return see(f"/recalibrate/{key}")


@router.post("/recalibrate/{key}")
def choose(site: Here, sent: Sent, key: Key) -> Response:
    kept = site.forms.keep(key)
    kept.take(sent.files)
    kept.put(sent.values)
    return see(f"/recalibrate/{key}")


@router.get("/recalibrate/{key}")
@long_job
def apply(site: Here, key: Key, download: str = "") -> Response:
    kept = site.forms.get(key)
    form, applied = kept.form.copy().add(*_FIELDS), None
    try:
        if form.values:
            applied = in_worker(partial(_applied, *_inputs(kept, form), bool(download)))
    except InputError as error:
        form.refuse(error, otherwise="new")
    if isinstance(applied, Response):
        return applied
    path = f"/recalibrate/{key}"
    return form_page("recalibrate", form=form, kept=kept, path=path, more=_OPTIONS, applied=applied)


def _inputs(kept: Kept, form: Form) -> tuple[Correction, Upload, Mapping[str, Any]]:
    for one in _FILES:
        if one.name not in kept.files:
            raise InputError("Choose a file.", option=one.name)
    saved = kept.files["correction"]
    try:
        correction = from_json(saved.content, saved.name)
    except InputError as error:
        raise InputError(str(error), option="correction") from None
    checked("recalibrate", keywords := form.keywords(_OPTIONS))
    return correction, kept.files["new"], keywords


def _applied(
    correction: Correction, file: Upload, keywords: Mapping[str, Any], whole: bool
) -> Response | dict[str, Any]:
    frame = flattened(correction.apply_table(file, **keywords))
    if whole:
        return csv_download(frame, f"{stem_of(file.name)}-corrected.csv")
    # What was added comes last in the file, and first in a glance at it.
    added = [name for name in frame.columns if name.endswith("_corrected")]
    first = [name for new in added for name in (new.removesuffix("_corrected"), new)]
    frame = frame.select(
        dict.fromkeys(name for name in first + frame.columns if name in frame).keys()
    )
    return {
        "helps": correction.verdict == "helps",
        "height": frame.height,
        "columns": frame.columns,
        "rows": frame.head(_ROWS_SHOWN).rows(),
    }
