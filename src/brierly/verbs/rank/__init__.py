"""`rank`: who is best, when people answered different questions?"""

from brierly.verbs.rank.run import rank

__all__ = ["rank"]
