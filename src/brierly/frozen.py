"""Frozen dataclasses that cost little to define.

`dataclass` compiles six methods for each class, which took longer than all else in a short run.
Most are never called, so here it compiles each when it is first needed.
"""

from collections.abc import Callable
from dataclasses import FrozenInstanceError, dataclass, field, fields, make_dataclass
from functools import partial
from typing import Any, NoReturn, TypeVar, dataclass_transform, overload

Class = TypeVar("Class", bound=type)

# The methods that each of `dataclass`'s switches adds.
_METHODS = {
    "init": ("__init__",),
    "repr": ("__repr__",),
    "eq": ("__eq__", "__hash__"),
    "slots": ("__getstate__", "__setstate__"),
}
_OFF = {"init": False, "repr": False, "eq": False}


@overload
def frozen(cls: Class, /) -> Class: ...
@overload
def frozen(**switches: bool) -> Callable[[Class], Class]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: Any = None, /, **switches: bool) -> Any:
    """As `dataclass(frozen=True, **switches)`."""
    if cls is None:
        return partial(frozen, **switches)
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or one is made, slowly, from the signature.
    cls = dataclass(cls, **switches | _OFF)
    cls.__setattr__ = cls.__delattr__ = _refuse
    for switch, names in _METHODS.items():
        for name in names if switches.get(switch, switch in _OFF) else ():
            if name not in vars(cls):
                setattr(cls, name, _Unwritten(cls, switch, name))
    return cls


def _refuse(self: object, name: str, value: object = None) -> NoReturn:
    raise FrozenInstanceError(f"cannot change field {name!r}")


class _Unwritten:
    """Stands for a method until its first use, and then takes it from a true frozen dataclass."""

    def __init__(self, cls: Any, switch: str, name: str) -> None:
        self.cls, self.switch, self.name = cls, switch, name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        cls = self.cls
        own = [(one.name, one.type, one) for one in fields(cls)]
        kept = {key: getattr(cls, key) for key in ("__doc__", "__post_init__") if hasattr(cls, key)}
        switches: dict[str, Any] = _OFF | {self.switch: True}
        twin = make_dataclass(cls.__name__, own, namespace=kept, frozen=True, **switches)
        setattr(cls, self.name, method := vars(twin)[self.name])
        return method.__get__(instance, owner)
