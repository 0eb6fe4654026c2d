"""The share of `score`'s time that goes to the smooth curve, decisions, Jeffreys' p and low bins.

python -m benchmarks.validation_share
"""

import time
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np

import brierly
from benchmarks.inputs import table
from benchmarks.timing import scaled
from brierly.kinds.appraisal import Appraisal
from brierly.stats.blocks import alone
from brierly.stats.calibration import jeffreys, low_bins

PARTS = [
    *((Appraisal, name) for name in ("of", "smooth", "fields")),
    (jeffreys, "p_values"),
    (low_bins, "shown"),
]


def share(source, repeats, **options):
    """In CPU time, on one thread."""
    spent = []

    def timed(work):
        def run(*arguments):
            start = time.thread_time()
            found = work(*arguments)
            spent.append(time.thread_time() - start)
            return found

        return run

    brierly.score(source[:1000], **options)
    with ExitStack() as stack:
        for owner, name in PARTS:
            stack.enter_context(patch.object(owner, name, timed(getattr(owner, name))))
        start = time.process_time()
        for _ in range(repeats):
            alone(lambda: brierly.score(source, **options))
        return sum(spent) / (time.process_time() - start)


def main():
    rows = scaled(1_000_000)
    print(f"100 rows: {share(table(100), 50):.1%}")
    print(f"1,000 rows: {share(table(1000), 20):.1%}")
    print(f"5,000 groups: {share(table(rows, g=np.arange(rows) % 5000), 1, by='g'):.1%}")
    print(f"10 M rows, with --act-at: {share(table(10 * rows), 1, act_at=0.2):.1%}")


if __name__ == "__main__":
    main()
