"""The journal's own calibration, its leaderboard and its monitor."""

import threading
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from markupsafe import Markup

from brierly import progress
from brierly.errors import InputError
from brierly.journal import Journal
from brierly.journal.overview import MOST_NAMES, Overview, overview_of
from brierly.results.monitor import Alert, MonitorResult
from brierly.web.answers import link, page
from brierly.web.asking import VERBS
from brierly.web.forms import Field, Form, Values, field_of, menu_of
from brierly.web.jobs import long_job
from brierly.web.pages.results import shown
from brierly.web.recent import Recent
from brierly.web.shared_runs import result_of
from brierly.web.site import Here
from brierly.web.terms import term, terms_of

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
_MOST_TAGS_TRIED = 3
_MOST_PAGES_KEPT = 8
_POLL_SECONDS = 0.2


@dataclass
class _Drawn:
    lock: threading.Lock = field(default_factory=threading.Lock)
    page: Response | None = None


_drawn = Recent[_Drawn](_MOST_PAGES_KEPT)


@router.get("/monitor")
@long_job
def monitor(request: Request, site: Here) -> Response:
    return _shared(request, site.settings.journal, "monitor")


@router.get("/journal/results/{verb}")
@long_job
def result(request: Request, site: Here, verb: Literal["score", "rank", "audit"]) -> Response:
    return _shared(request, site.settings.journal, verb)


def _shared(request: Request, journal: Journal, verb: str) -> Response:
    """Drawing the charts can take as long as the verb, so a page too is made once for all."""
    now = overview_of(journal.path)
    if not {"download", "table"}.isdisjoint(request.query_params):
        return _result(request, journal, now, verb)
    asked = [item for item in request.query_params.multi_items() if item[0] != "job"]
    key = (journal.path, now.state, verb, request.scope.get("signed_in"), *asked)
    drawn = _drawn.use(key, _Drawn)
    while not drawn.lock.acquire(timeout=_POLL_SECONDS):
        progress.tell("Waiting for the same page, which someone else has asked for")
    try:
        answer = drawn.page or _result(request, journal, now, verb)
        drawn.page = answer if answer.status_code == 200 else None
        return answer
    finally:
        drawn.lock.release()


def _result(request: Request, journal: Journal, now: Overview, verb: str) -> Response:
    options = VERBS[verb].options
    groups = sorted(now.tags) + (["model"] if "model" in now.has else [])
    form = Form(Values(request.query_params.multi_items()))
    form.add(replace(_BY, choices=menu_of(groups)))
    form.add(*(field_of(name, options[name]) for name in _OFFERED.get(verb, ("where",))))
    if {"categories", "yes/no"} <= now.has:
        form.add(_KIND)
    around: dict[str, Any] = {
        "section": "monitor" if verb == "monitor" else "journal",
        "form": form,
        "verb": verb,
        "several": len(now.forecasters) > 1,
    }
    if "outcome" not in now.has:
        return page("no_result", is_early=True, waiting=now.questions, **around)
    try:
        if verb == "monitor" and "by" not in form.values:
            form.values["by"] = _telling_tag(journal, now, form)
        found = result_of(verb, journal, form.keywords(form.fields), now)
    except InputError as error:
        form.refuse(error)
        return page("no_result", is_early=False, **around)
    path = link(request.url.path, **{name: [form.text(name)] for name in form.fields})
    around["terms"] = terms_of(lambda name: f"#{name}" if name in form.fields else None) | {
        f'add --where "{condition}"': Markup("choose ") + term(label, "#where")
        for condition, label in _KIND.choices
    }
    return shown(
        found, request.query_params, journal.path.name, path, kept=None, source=journal, **around
    )


def _telling_tag(journal: Journal, now: Overview, form: Form) -> str:
    """The commonest tag with a few values; after an alert, the one that places it soonest.

    Looking at the others with no such cause would add to the rate of false alerts.
    """

    def ongoing(tag: str) -> list[Alert]:
        found = result_of("monitor", journal, form.keywords(form.fields) | {"by": tag}, now)
        assert isinstance(found, MonitorResult)
        return [alert for alert in found.alerts if alert.ended is None]

    tags = [tag for tag, values in now.tags.items() if 1 < len(values) <= MOST_NAMES]
    if len(tags) < 2 or not ongoing(tags[0]):
        return "".join(tags[:1])
    placed = [
        (alert.time, alert.n, tag)
        for tag in tags[:_MOST_TAGS_TRIED]
        for alert in ongoing(tag)
        if alert.group
    ]
    return min(placed)[-1] if placed else tags[0]
