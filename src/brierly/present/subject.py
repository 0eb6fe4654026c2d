"""What a chart or table that leaves its report is about: the model, the data and the horizon."""

from typing import Any

from brierly.errors import listed
from brierly.present import words
from brierly.present.charts import choosing
from brierly.present.charts.drawing import label
from brierly.results.base import Result

_MOST_NAMES = 4


def subject_of(result: Result, **choices: Any) -> str:
    """Of a whole result, or of a chart with these choices."""
    made, chosen = result.made, {key: choices.get(key) for key in ("forecaster", "horizon")}
    entries = choosing.entries(result, **chosen) if hasattr(result, "results") else []
    names = [one.forecaster for one in entries] or _forecasters(result, choices)
    if choices.get("a") and choices.get("b"):
        names = [choices["a"], choices["b"]]
    names_one_file = len(made.inputs) == 1 and made.source.endswith(made.inputs[0].name)
    source = made.inputs[0].name if names_one_file else made.source
    data = f"{label(source, 60)}, {words.counted(result.rows.used, 'row')}"
    data += f" where {label(where, 80)}" if (where := made.options.get("where")) else ""
    group = choices.get("group")
    data += f", group {label(choosing.name_of(group))}" if isinstance(group, str | dict) else ""
    horizons = [one.horizon for one in entries] or made.options.get("horizon") or ()
    times = [f"{at:g}" for at in dict.fromkeys(horizons) if at is not None]
    unit = f" ({label(column)})" if (column := made.options.get("follow_up")) else ""
    names = list(map(label, dict.fromkeys(names)))
    parts = {
        "Model" if len(names) == 1 else "Models": listed(names, _MOST_NAMES),
        "Data": data,
        "Horizon": listed(times) + unit if times else "",
    }
    return " ".join(f"{name}: {said}." for name, said in parts.items() if said)


def _forecasters(result: Result, choices: dict[str, Any]) -> list[str]:
    """Those that a result's main table names."""
    if isinstance(one := choices.get("forecaster"), str | list | tuple):
        return [one] if isinstance(one, str) else list(one)
    table = result.table()
    return table["forecaster"].drop_nulls().to_list() if "forecaster" in table.columns else []
