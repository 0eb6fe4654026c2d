"""`journal import`: forecasts and outcomes from any table, or a journal's export."""

from brierly.verbs.journal_import.run import import_table

__all__ = ["import_table"]
