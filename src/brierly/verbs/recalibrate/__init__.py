"""`recalibrate`: does a correction fitted on earlier data help on later data?"""

from brierly.verbs.recalibrate.run import recalibrate

__all__ = ["recalibrate"]
