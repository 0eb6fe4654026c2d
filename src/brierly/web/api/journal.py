"""The journal's endpoints: recording, listing, verifying, and the monitor's alerts and metrics."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.responses import JSONResponse

from brierly.journal import Forecast, Journal, Recorded, Verification
from brierly.journal.overview import Overview, overview_of
from brierly.journal.records import State
from brierly.results.base import Result, plain
from brierly.results.monitor import Alert, MonitorResult
from brierly.web import shared_runs
from brierly.web.api import metrics
from brierly.web.api.batch import BatchBody
from brierly.web.api.routes import keywords_of, new_router, parameters_of
from brierly.web.jobs import long_job
from brierly.web.site import Here
from brierly.web.turns import brief_read, brief_write
from brierly.web.workers import in_worker

router = new_router()
# Prometheus gives up on a scrape after 10 seconds, and is back within a minute for the answer.
_SCRAPE_SECONDS = 60.0


@dataclass
class ForecastList:
    total: int
    forecasts: list[Forecast]


@dataclass
class Alerts:
    alerts: list[Alert]


@router.post("/api/batch", summary="Record forecasts and outcomes", response_model=Recorded)
@brief_write
def record(site: Here, batch: BatchBody) -> Response:
    """All of the batch is recorded or none of it, and it is on disk before the answer is sent.
    If no answer comes, send it again: rows that are there already are counted, not added."""
    return JSONResponse(site.settings.journal.record(*batch.frames(), timed_updates=True).to_dict())


@router.get("/api/forecasts", summary="List forecasts", response_model=ForecastList)
@brief_read
def forecasts(
    site: Here,
    state: Annotated[
        State | None, Query(description="open (which includes the overdue), overdue or resolved.")
    ] = None,
    search: Annotated[str, Query(description="Words of the question, its id or its tags.")] = "",
    forecaster: Annotated[str, Query(description="Only this forecaster's.")] = "",
    tag: Annotated[list[str] | None, Query(description="Only those with NAME=VALUE.")] = None,
    offset: Annotated[int, Query(ge=0, description="How many to skip.")] = 0,
    limit: Annotated[int, Query(ge=0, le=10_000, description="How many to give.")] = 1_000,
) -> Response:
    """Each forecaster's latest forecast on each question."""
    journal = site.settings.journal
    wanted: dict[str, Any] = {"search": search, "forecaster": forecaster, "tags": tag}
    found = journal.list(state, **wanted, offset=offset, limit=limit)
    return JSONResponse({"total": journal.count(state, **wanted), "forecasts": [*map(vars, found)]})


@router.get("/api/verify", summary="Verify the journal", response_model=Verification)
@long_job
def verify(
    site: Here, head: Annotated[str | None, Query(description="A head given earlier.")] = None
) -> Response:
    """Checks every entry and, given a head, that nothing up to it has changed."""
    return JSONResponse(in_worker(partial(site.settings.journal.verify, head)).to_dict())


@router.get(
    "/api/alerts",
    summary="Read the alerts",
    response_model=Alerts,
    openapi_extra=parameters_of("monitor", {}),
)
async def alerts(request: Request, site: Here) -> Response:
    """The monitor's alerts on the journal. There are none until a forecast is resolved."""
    return await _monitored(request, site.settings.journal, _as_alerts)


@router.get(
    "/metrics",
    summary="Metrics for Prometheus",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}},
    openapi_extra=parameters_of("monitor", {}),
)
async def prometheus(request: Request, site: Here) -> Response:
    """Scores, skill and alerts of each forecaster and group in the journal."""
    return await _monitored(request, site.settings.journal, _as_metrics)


def _as_alerts(_: Overview, result: Result | None) -> Response:
    return JSONResponse(
        {"alerts": plain(result.alerts) if isinstance(result, MonitorResult) else []}
    )


def _as_metrics(now: Overview, result: Result | None) -> Response:
    text = metrics.text_of(now, result if isinstance(result, MonitorResult) else None)
    return Response(text, media_type=metrics.MEDIA_TYPE)


async def _monitored(
    request: Request, journal: Journal, answer: Callable[[Overview, Result | None], Response]
) -> Response:
    """An unchanged journal is answered at once, whatever long work is waiting."""
    keywords = keywords_of(request, "monitor")

    def at_once() -> Response | Overview:
        now = overview_of(journal.path)
        result = shared_runs.ready("monitor", journal, keywords, now)
        return answer(now, result) if result or "outcome" not in now.has else now

    def in_time(now: Overview) -> Response:
        return answer(
            now, shared_runs.result_of("monitor", journal, keywords, now, _SCRAPE_SECONDS)
        )

    found = await brief_read(at_once)()
    return found if isinstance(found, Response) else await long_job(in_time)(now=found)
