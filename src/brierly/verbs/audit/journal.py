"""Checks that only a journal allows: its chain, its witnessed times, and a sealed plan."""

from collections.abc import Iterator

import polars as pl

from brierly.journal import Journal
from brierly.sources import parse_time
from brierly.sources.journal import JournalSource
from brierly.validate.clock import Clock
from brierly.verbs.audit.evidence import Checkup, Evidence, Report, fault, gap, remark


def checks(evidence: Evidence) -> Iterator[Report]:
    job, rows = evidence.loaded.job, evidence.rows
    if not isinstance(job.source, JournalSource):
        if job.asked.plan is not None:
            yield gap("plan_sealed", "A journal in which the plan was sealed")
        return
    chain = job.source.journal.verify()
    found = [remark("journal_altered", f"The journal does not verify. {chain.problem}")]
    detail = f"{chain.entries:,} sound entries, head {chain.head[:12]}"
    yield Checkup("journal_chain", detail, found * (not chain.ok))

    frame = rows.table.frame
    claimed = frame["claimed"].to_numpy() & evidence.live
    found = fault("claimed_times", rows, claimed, "imported, with times that are only claimed.")
    yield Checkup("claimed_times", f"{claimed.sum():,} of {len(rows):,} only claimed", found)

    changed = (pl.col("first_outcome") != pl.col("outcome")).fill_null(False)
    corrected = frame.select(changed).to_series().to_numpy()
    found = fault("corrected_outcome", rows, corrected, "whose outcome was corrected afterwards.")
    yield Checkup("corrected_outcome", f"{corrected.sum():,} of {len(rows):,} corrected", found)
    yield _sealed(evidence, job.source.journal)


def _sealed(evidence: Evidence, journal: Journal) -> Report:
    plan, rows = evidence.loaded.job.asked.plan, evidence.rows
    if plan is None:
        return gap("plan_sealed", "--plan, sealed with `brierly journal seal`")
    sealed = journal.plans()
    seal = next((one for one in sealed if one.sha256 == plan.sha256), None)
    if seal is None:
        others = " Another text was, so it may have been edited since." if sealed else ""
        message = f"This plan was not sealed in the journal.{others}"
        return Checkup("plan_sealed", "Not sealed", [remark("plan_not_sealed", message)])
    when = Clock.of(parse_time(seal.sealed, "The seal"))
    known = when.after(Clock.of(rows.table.times("resolved")), or_at=True) & evidence.live
    found = fault("plan_not_sealed", rows, known, "resolved before the plan was sealed.")
    # Sealing several plans and picking one afterwards is a choice too.
    among = f", one of {len(sealed):,} plans" if len(sealed) > 1 else ""
    return Checkup("plan_sealed", f"Sealed {seal.sealed[:10]}, as entry {seal.entry}{among}", found)
