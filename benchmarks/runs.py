"""Many simulated runs as the groups of one table, which a verb then scores all at once."""

import numpy as np

# A column with one of these names is given as the option of that name.
_OPTIONS = ("weight", "cluster", "time", "follow_up")


def as_groups(tables):
    """The table of all, and the options that give a result for each."""
    table = {name: np.concatenate([one[name] for one in tables]) for name in tables[0]}
    table["run"] = np.repeat(np.arange(len(tables)), [len(one["y"]) for one in tables])
    return table, options_for(table) | {"by": "run"}


def options_for(table):
    options = {name: name for name in _OPTIONS if name in table}
    return options | {"outcome": "y"} | ({"horizon": 1} if "follow_up" in table else {})
