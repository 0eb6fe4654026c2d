"""The journal's own calibration, its leaderboard and its monitor."""

from dataclasses import replace
from typing import Literal

from fastapi import APIRouter, Request, Response

from brierly.errors import InputError
from brierly.web.answers import link, page
from brierly.web.asking import VERBS, ask
from brierly.web.forms import Field, Form, Values, field_of, menu_of
from brierly.web.jobs import long_job
from brierly.web.pages.results import shown
from brierly.web.site import Here, Site

router = APIRouter()
_BY = Field("by", "Group by", "One of the forecasts' tags.", "menu", blank="Nothing", flag="--by")
_KIND = Field(
    "where",
    "Questions",
    "The two kinds are scored on different scales.",
    "menu",
    [("categories = 'yes/no'", "Yes or no"), ("categories <> 'yes/no'", "With categories")],
    "The commoner kind",
    "--where",
)
_OFFERED = {"monitor": ("window", "where"), "score": ("updates", "where")}


@router.get("/monitor")
@long_job
def monitor(request: Request, site: Here) -> Response:
    return _result(request, site, "monitor")


@router.get("/journal/results/{verb}")
@long_job
def result(request: Request, site: Here, verb: Literal["score", "rank", "audit"]) -> Response:
    return _result(request, site, verb)


def _result(request: Request, site: Site, verb: str) -> Response:
    journal, options = site.settings.journal, VERBS[verb].options
    forecasts = journal.list()
    tags = sorted({tag for one in forecasts for tag in one.tags})
    groups = [*tags, *["model"] * any(one.model for one in forecasts)]
    form = Form(Values(request.query_params.multi_items()))
    form.add(replace(_BY, choices=menu_of(groups)))
    form.add(*(field_of(name, options[name]) for name in _OFFERED.get(verb, ("where",))))
    if len({isinstance(one.prob, dict) for one in forecasts}) > 1:
        form.add(_KIND)
    if verb == "monitor" and "by" not in form.values and len(tags) == 1:
        # One tag with a few values is plainly what its keeper groups by.
        values = {one.tags.get(tags[0]) for one in forecasts}
        form.values["by"] = tags[0] if 1 < len(values) <= 100 else ""
    around = {
        "section": "monitor" if verb == "monitor" else "journal",
        "form": form,
        "verb": verb,
        "several": len({one.forecaster for one in forecasts}) > 1,
    }
    if all(one.outcome in (None, "void") for one in forecasts):
        return page("no_result", is_early=True, waiting=len(forecasts), **around)
    try:
        found = ask(verb, journal, form.keywords(form.fields))
    except InputError as error:
        form.refuse(error)
        return page("no_result", is_early=False, **around)
    path = link(request.url.path, **{name: [form.text(name)] for name in form.fields})
    return shown(found, request.query_params, journal.path.name, path, kept=None, **around)
