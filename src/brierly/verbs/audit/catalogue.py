"""Every check's title, and every finding's severity, reason and remedy."""

from brierly.results.base import Severity

TITLES = {
    "late_forecast": "Forecasts precede outcomes",
    "late_input": "Inputs precede forecasts",
    "duplicate": "No duplicates",
    "conflicting_outcome": "One outcome per id",
    "training_overlap": "No training overlap",
    "before_holdout": "Within the holdout",
    "mixed_horizon": "One horizon",
    "missing_forecast": "No missing forecasts",
    "missing_outcome": "No missing outcomes",
    "not_yet_due": "No early resolutions",
    "unequal_coverage": "Equal coverage",
    "few_events": "Enough events",
    "thin_bins": "No thin bins",
    "reversed": "Not reversed",
    "too_good": "Not too good to be true",
    "plan_override": "Plan followed",
    "plan_sealed": "Plan precedes outcomes",
    "journal_chain": "Journal unaltered",
    "claimed_times": "Times witnessed",
    "corrected_outcome": "Outcomes uncorrected",
    "event": "Event",
    "time_horizon": "Horizon",
    "availability": "Availability",
    "sample": "Sample",
    "eligibility": "Eligibility",
    "holdout": "Holdout",
    "counts": "Why counts are exact",
    "declared_horizon": "Horizon as declared",
    "declared_scale": "Scale as declared",
    "declared_sample": "Data as declared",
    "where": "Eligibility rule applied",
}

FINDINGS: dict[str, tuple[Severity, str, str]] = {
    "late_forecast": (
        "error",
        "Whoever made them could have known the outcome.",
        "Correct the times, or remove these forecasts.",
    ),
    "late_input": (
        "error",
        "The score then rests on information that nobody had at the time.",
        "Make these forecasts again from the inputs as they stood.",
    ),
    "duplicate": (
        "error",
        "A copy counts one forecast twice.",
        "Remove the copies. If they are updates, give --issued; if other events, another --id.",
    ),
    "conflicting_outcome": (
        "error",
        "At least one outcome of each such id is wrong.",
        "Correct them or, if these are different events, tell them apart with another --id.",
    ),
    "training_overlap": (
        "error",
        "A model scores better on cases that it was fitted on.",
        "Remove them from the validation sample, or fit the model again without them.",
    ),
    "before_holdout": (
        "error",
        "The model may have been fitted or tuned on that period.",
        "Leave them out with --where, or correct the holdout's start.",
    ),
    "plan_mismatch": (
        "error",
        "This is not the evaluation that was planned.",
        "Use the planned data and options, or revise the plan and say why.",
    ),
    "journal_altered": (
        "error",
        "From that entry on, forecasts and times cannot be trusted.",
        "Restore the journal from an export; `brierly journal verify` tells more.",
    ),
    "mixed_horizon": (
        "warning",
        "Near events are easier to forecast, so the score depends on the mix.",
        "Score one lead time with --lead, or each apart with --by.",
    ),
    "horizon_mismatch": (
        "warning",
        "A score at one horizon says little about another.",
        "Correct the plan's time_horizon, or the options.",
    ),
    "missing_forecast": (
        "warning",
        "Skipping hard cases flatters a score.",
        "Fill in the forecasts that were made, or report why there are none.",
    ),
    "missing_outcome": (
        "warning",
        "The rest may not stand for the whole set.",
        "Find the outcomes, or report the bounds beside the score.",
    ),
    "selective_outcomes": (
        "warning",
        "The outcomes are probably not missing by chance, so the score may be biased.",
        "Find out why they are missing, and rely on the bounds until then.",
    ),
    "not_yet_due": (
        "warning",
        "Early resolutions are mostly events, so they bias the sample.",
        "Keep only the questions that are due, with --where.",
    ),
    "repeated_id": (
        "warning",
        "Updates and accidental copies cannot be told apart.",
        "Give the time of each with --issued, or say which count with --updates.",
    ),
    "possible_overlap": (
        "warning",
        "A spreadsheet drops leading zeros, so these may be the same cases.",
        "Write the ids the same way in both files.",
    ),
    "unequal_coverage": (
        "warning",
        "Scores on different events cannot be compared, and shared events may not be typical.",
        "Use compare for the shared events, or rank to allow for their difficulty.",
    ),
    "few_events": (
        "warning",
        "A few outcomes could turn the result.",
        "Gather more cases before deciding.",
    ),
    "thin_bins": (
        "warning",
        "Their rates are mostly noise.",
        "Read those bins by their ranges, or plan fewer with --bins.",
    ),
    "reversed": (
        "warning",
        "They may be probabilities of the opposite outcome.",
        "Check which outcome is the event (--positive) and which column is which.",
    ),
    "too_good": (
        "warning",
        "That is rare unless the outcome leaked into the forecast.",
        "Check that no input was recorded after the outcome, or follows from it.",
    ),
    "counts_undeclared": (
        "warning",
        "If the probabilities are bin means, the score is known only within bounds.",
        "Say why they are exact under counts in the plan, or add --bin-means.",
    ),
    "claimed_times": (
        "warning",
        "The journal cannot show that they came before the outcome.",
        "Keep the original records as evidence, and record new forecasts as they are made.",
    ),
    "corrected_outcome": (
        "warning",
        "A correction made with the scores in view can favour them.",
        "Review the reasons, which `brierly journal export` shows.",
    ),
    "plan_not_sealed": (
        "warning",
        "It could have been chosen to suit the outcomes.",
        "Seal a plan before its outcomes with `brierly journal seal`.",
    ),
}
