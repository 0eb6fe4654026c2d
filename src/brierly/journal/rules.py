"""What may be appended. Every way of writing passes each entry through these rules.

A rule refuses, or completes the entry. Whatever a writer claims about time, a forecast that the
journal timed keeps its place in the score.
"""

from brierly.errors import InputError, listed, quoted
from brierly.journal import times, values
from brierly.journal.entry import VOID, JournalEntry
from brierly.journal.question import Question, unknown


def forecast(question: Question, entry: JournalEntry) -> JournalEntry:
    if not question.entries:
        return entry
    check_open(question)
    # An id keeps its wording and its categories, or two questions would be scored as one.
    is_reworded = entry.question and question.text and entry.question != question.text
    if is_reworded and all(entry.question != one.question for _, one in question.entries):
        raise id_taken(question)
    if entry.categories != question.categories:
        _check_categories(question, entry)
    if entry.time and question.timed:
        _check_issue_time(question, entry)
    _check_due(question, entry)
    return entry


def resolution(question: Question, entry: JournalEntry) -> JournalEntry:
    if not question.entries:
        raise unknown(question.id)
    if question.outcome:
        raise InputError(
            f"The question {quoted(question.id)} is already resolved as "
            f"{quoted(question.outcome)}. If that was a mistake, record a correction: "
            '`brierly journal correct ID OUTCOME --reason "…"`.',
            code="already_resolved",
            option="outcome",
        )
    if entry.time and times.last_moment(entry.time) <= question.timed:
        raise InputError(
            f"The time {entry.time} is not after the last forecast on {quoted(question.id)}, "
            f"which the journal timed at {question.timed}, and would take it out of the score. "
            "Give a later time, or none.",
            code="resolved_before_forecast",
            option="at",
        )
    outcome = values.outcome(entry.outcome, question.categories)
    return entry if outcome == entry.outcome else entry._replace(outcome=outcome)


def correction(question: Question, entry: JournalEntry) -> JournalEntry:
    """Details may change only before the outcome; after it, only the outcome, and not to void."""
    details = entry.question or entry.due or entry.tags
    if not (details or entry.outcome):
        raise InputError(
            "Say what to correct: an outcome, --question, --due or --tag.", code="no_correction"
        )
    if not entry.note:
        raise InputError(
            "A correction needs a --reason, which is kept with it.",
            code="no_reason",
            option="reason",
        )
    if details and question.outcome:
        raise InputError(
            f"The question {quoted(question.id)} is resolved, so its wording, due date and tags "
            "are final. Only its outcome can be corrected.",
            code="details_final",
        )
    _check_due(question, entry)
    return entry._replace(outcome=_corrected_outcome(question, entry)) if entry.outcome else entry


def _corrected_outcome(question: Question, entry: JournalEntry) -> str:
    if not question.outcome:
        raise InputError(
            f"The question {quoted(question.id)} has no outcome yet. "
            "Use `brierly journal resolve`.",
            code="not_resolved",
            option="outcome",
        )
    outcome = values.outcome(entry.outcome, question.categories)
    if outcome == question.outcome:
        raise InputError(
            f"The outcome is {quoted(outcome)} already. Nothing to correct.",
            code="same_outcome",
            option="outcome",
        )
    if outcome == VOID:
        raise InputError(
            "The question has an outcome, and voiding it now would take its score out of the "
            "record. It can only be corrected to another outcome.",
            code="void_after_outcome",
            option="outcome",
        )
    return outcome


def check_open(question: Question) -> None:
    if question.outcome:
        raise InputError(
            f"The question {quoted(question.id)} is resolved as {quoted(question.outcome)}, so it "
            "takes no more forecasts. Add a new question instead.",
            code="question_closed",
            option="id",
        )


def id_taken(question: Question) -> InputError:
    return InputError(
        f"The id {quoted(question.id)} is taken by {quoted(question.text or question.id)}. "
        "Choose another id, or update that question.",
        code="id_taken",
        option="question",
    )


def _check_categories(question: Question, entry: JournalEntry) -> None:
    if values.category_set(entry.categories) != values.category_set(question.categories):
        names = listed(map(quoted, values.answers(question.categories)))
        wanted = f"a probability for each of {names}" if question.categories else "one probability"
        raise InputError(
            f"This question takes {wanted}: its forecasts must have the same categories.",
            code="other_categories",
            option="prob",
        )


def _check_issue_time(question: Question, entry: JournalEntry) -> None:
    """A backdated update would take over the time for which the timed forecast stood."""
    timed = [time for time, _, one in question.by(entry.forecaster) if not one.claimed]
    if timed and timed[0] <= entry.time <= max(timed[-1], times.earliest_now(entry.recorded)):
        raise InputError(
            f"The journal timed a forecast on {quoted(question.id)} by {quoted(entry.forecaster)}, "
            f"so an update cannot be dated back to {entry.time}. Give the present time.",
            code="backdated_update",
            option="issued",
        )


def _check_due(question: Question, entry: JournalEntry) -> None:
    """A forecast made after the due date has no weight."""
    if not entry.due or entry.due == question.due:
        return
    deadline = times.last_moment(entry.due)
    is_postponed = question.due and deadline > times.last_moment(question.due)
    if deadline <= question.timed and not is_postponed:
        raise InputError(
            f"The due date {entry.due} is before the last forecast, made on "
            f"{question.timed[: times.DATE_LENGTH]}, and would take it out of the score. "
            "Give a later one.",
            code="due_before_forecast",
            option="due",
        )
