"""Options, declared once for the library, the command line, plans and web forms."""

from brierly.options.declare import Declared, declared, flag_name, option
from brierly.options.shared import Options

__all__ = ["Declared", "Options", "declared", "flag_name", "option"]
