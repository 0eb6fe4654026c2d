"""Modules that the program imports, but hardly uses, load when they are first needed.

Only the program does this: in someone else's process, imports are not ours to change.
"""

from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from threading import RLock
from types import ModuleType
from typing import Any

# The package takes thirty times as long to load as its compiled functions, which are all we call.
_COMPILED = {"scipy.special": "._ufuncs"}
_DEFERRED = {
    *_COMPILED,
    *("numpy.f2py", "numpy.testing"),  # The rest of SciPy imports them with all of NumPy.
    "numpy._core._add_newdocs",  # NumPy's docstrings.
    *("importlib.metadata", "subprocess"),  # Polars' plugins and cloud logins.
    *("tomllib", "tomli_w"),  # Our plans.
}


class Deferring:
    """A finder for `sys.meta_path`."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _DEFERRED else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _OnFirstUse(name, spec.loader.path)
        return spec


class _OnFirstUse(SourceFileLoader):
    """Unlike `importlib.util.LazyLoader`, it outlasts a second `import` of the module."""

    def exec_module(self, module: ModuleType) -> None:
        names, lock, loads = vars(module), RLock(), [super().exec_module]

        def load(name: str) -> Any:
            # A package's own modules may ask for each other before it can be loaded.
            if name.startswith("_") and PathFinder.find_spec(name, names.get("__path__", [])):
                return import_module(f".{name}", self.name)
            with lock:
                while loads:
                    loads.pop()(module)
            if name not in names:
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            return names[name]

        if self.name in _COMPILED:
            with suppress(ImportError):  # Should they move, the whole package loads as usual.
                compiled = import_module(_COMPILED[self.name], self.name)
                names |= {name: getattr(compiled, name) for name in compiled.__all__}
        names["__getattr__"] = load
