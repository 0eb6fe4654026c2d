"""Libraries that only an extra installs."""

from importlib import import_module
from types import ModuleType

from brierly.errors import InputError


def require(module: str, extra: str) -> ModuleType:
    """The module, or a message that says how to install the extra that brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name or module}, which is not installed. "
            f'In a checkout of brierly, run: pip install ".[{extra}]"',
            code="missing_extra",
        ) from None
