"""`compare`: is A better than B on the same events?"""

from brierly.verbs.compare.run import compare

__all__ = ["compare"]
