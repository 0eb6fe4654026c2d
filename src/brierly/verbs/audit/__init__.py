"""`audit`: can this evaluation be trusted?"""

from brierly.verbs.audit.run import audit

__all__ = ["audit"]
