"""What one entry of results comes to, in sentences."""

from brierly.errors import quoted
from brierly.present import words
from brierly.results.score import Entry
from brierly.stats.inference.means import FEW_EVENTS

# Skill whose whole interval is this close to 0 is settled: there is none to speak of.
_NO_SKILL = 0.02


def baseline(entry: Entry) -> str:
    """The rival forecast, to follow "beat"."""
    given = entry.baseline
    if given.kind == "crowd":
        return "the crowd of the others"
    if given.kind == "column":
        return quoted(given.name)
    is_rate = entry.base_rate is not None and given.name
    return entry.kinds[0].rival(
        given, words.percent(float(given.name or 0) if is_rate else entry.base_rate)
    )


def standing(entry: Entry) -> str:
    """better, worse, level, unclear or undefined, against the baseline."""
    skill = entry.skill
    if skill.value is None:
        return "undefined"
    if skill.low is None or skill.high is None or skill.reason == FEW_EVENTS:
        return "unclear"
    if skill.low > 0 or skill.high < 0:
        return "better" if skill.low > 0 else "worse"
    return "level" if max(-skill.low, skill.high) < _NO_SKILL else "unclear"


def on_skill(entry: Entry, subject: str = "these forecasts") -> str:
    rival, start = baseline(entry), subject[0].upper() + subject[1:]
    if bounds := entry.skill_bounds:
        if bounds.low > 0 or bounds.high < 0:
            side = "better" if bounds.low > 0 else "worse"
            return f"On these cases, {subject} scored {side} than {rival}."
        return f"Bin means cannot tell whether {subject} beat {rival}."
    return {
        "better": f"{start} beat {rival}.",
        "worse": f"{start} do worse than {rival}.",
        "level": f"{start} do no better or worse than {rival}.",
        "unclear": f"Too early to tell whether {subject} beat {rival}.",
        "undefined": f"Too early to tell how good {subject} are: every outcome was the same."
        if entry.baseline.kind == "sample"
        else f"{start} cannot beat {rival}, which was never wrong.",
    }[standing(entry)]


def on_score(entry: Entry) -> str:
    rival = words.number(entry.baseline_score)
    scale = words.ends_of(entry.scale)
    if bounds := entry.brier_bounds:
        between = f"{words.number(bounds.low)} and {words.number(bounds.high)}"
        return f"Brier between {between}, against {rival} ({scale})."
    name = entry.kinds[0].title
    skill = entry.skill
    if skill.value is None:
        return f"{name} {words.value(entry.score)} ({scale})."
    if not any(round(end or 0, words.SKILL_DIGITS) for end in (skill.value, skill.low, skill.high)):
        return f"{name} {words.value(entry.score)} against {rival} ({scale}): the same."
    said = (
        f"{name} {words.value(entry.score)} against {rival} ({scale}): {words.better(skill.value)}"
    )
    if skill.low is None or skill.high is None:
        return said + "."
    if standing(entry) in ("better", "worse"):
        least, most = sorted([abs(skill.low), abs(skill.high)])
        write = words.rough_skill if most - least > 0.02 else words.skill
        return f"{said}, likely by {write(least)} to {write(most)}."
    return f"{said}, but anywhere from {words.better(skill.low)} to {words.better(skill.high)}."
