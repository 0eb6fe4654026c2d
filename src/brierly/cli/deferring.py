"""Packages that the program imports, but hardly uses, load when they are first needed.

`scipy.special` takes thirty times as long to load as its compiled functions, which are all that a
verb calls. The rest of SciPy imports NumPy's Fortran tools and test helpers, and Polars the reader
of packages' metadata, for jobs that are not ours. Only a plan needs TOML.
Only the program does this: in someone else's process, imports are not ours to change.
"""

from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from threading import RLock
from types import ModuleType
from typing import Any

# Each with the module, if any, whose names it passes on.
_PACKAGES = {
    "scipy.special": "._ufuncs",
    **dict.fromkeys(("numpy.f2py", "numpy.testing", "importlib.metadata", "tomllib")),
}


class Deferring:
    """A finder for `sys.meta_path`."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _PACKAGES else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _OnFirstUse(name, spec.loader.path)
        return spec


class _OnFirstUse(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        names, lock, loads = vars(module), RLock(), [super().exec_module]

        def load(name: str) -> Any:
            # The package's own modules may ask for each other before it can be loaded.
            if name.startswith("_") and PathFinder.find_spec(name, module.__path__):
                return import_module(f".{name}", self.name)
            with lock:
                while loads:
                    loads.pop()(module)
            if name not in names:
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            return names[name]

        if part := _PACKAGES[self.name]:
            with suppress(ImportError):  # Should it move, the whole package loads as usual.
                compiled = import_module(part, self.name)
                names |= {name: getattr(compiled, name) for name in compiled.__all__}
        names["__getattr__"] = load
