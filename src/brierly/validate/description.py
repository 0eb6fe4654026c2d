"""Which columns were read as what, in words."""

from brierly.columns import outcomes
from brierly.columns.names import Named
from brierly.errors import listed, quoted
from brierly.kinds import BY_OPTION
from brierly.validate.roles import Roles


def described(roles: Roles, labels: dict[str, int], counts: dict[str, int]) -> str:
    read = []
    for option in dict.fromkeys(one.holds for one in roles.forecasters):
        columns = [c for one in roles.forecasters if one.holds == option for c in one.columns]
        role = BY_OPTION[option].read_as(option, len(columns))
        read.append(f"{listed(map(quoted, columns), 6)} as the {role}")
    if roles.counts:
        read.append(
            f"{quoted(roles.counts[0])} as the events among {quoted(roles.counts[1])} cases"
        )
    else:
        outcome = roles.outcome.columns if isinstance(roles.outcome, Named) else [roles.outcome]
        words = f" ({outcomes.in_words(labels, counts)})" if labels else ""
        read.append(f"{listed(map(quoted, outcome), 6)} as the outcome{words}")
    return f"Read {', '.join(read[:-1])} and {read[-1]}."
