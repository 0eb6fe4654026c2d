"""`journal import`: forecasts and outcomes from any table, or a journal's export."""

from brierly.verbs.journal_import.run import Prepared, import_table, prepare

__all__ = ["Prepared", "import_table", "prepare"]
