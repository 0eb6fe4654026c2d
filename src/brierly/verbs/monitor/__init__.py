"""`monitor`: has quality changed, and where?"""

from brierly.verbs.monitor.run import monitor, monitoring

__all__ = ["monitor", "monitoring"]
