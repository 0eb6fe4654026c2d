"""`frozen` beside the standard library's frozen dataclass."""

import copy
import inspect
import pickle
from dataclasses import FrozenInstanceError, dataclass, field, replace
from functools import partial

import pytest

from brierly.frozen import frozen
from brierly.results.base import Finding


def family(decorate, **switches):
    @decorate(**switches)
    class Parent:
        a: int
        hidden: int = field(default=0, repr=False, compare=False)

        def __post_init__(self):
            if self.a < 0:
                raise ValueError("negative")

    @decorate(**switches)
    class Child(Parent):
        b: tuple = field(default_factory=tuple)

    return Parent, Child


def behaviour(parent, child):
    one = child(a=1, hidden=2)
    for change in (partial(setattr, one, "a", 2), partial(delattr, one, "b")):
        with pytest.raises(FrozenInstanceError):
            change()
    with pytest.raises(ValueError, match="negative"):
        replace(one, a=-1)
    others = [child(a=1), child(a=1, b=(1,)), parent(a=1), copy.deepcopy(one)]
    return (
        [(one == other, hash(one) == hash(other), other.hidden) for other in others],
        repr(one).partition(" at 0x")[0],
        str(inspect.signature(child)),
        hasattr(one, "__dict__"),
    )


@pytest.mark.parametrize(
    "switches", [{}, {"slots": True}, {"kw_only": True}, {"eq": False}, {"repr": False}]
)
def test_it_behaves_as_a_frozen_dataclass(switches):
    expected = behaviour(*family(partial(dataclass, frozen=True), **switches))
    assert behaviour(*family(frozen, **switches)) == expected


def test_a_class_keeps_its_own_methods():
    @frozen
    class Named:
        a: int

        def __repr__(self):
            return "mine"

    assert repr(Named(1)) == "mine"


def test_a_record_with_slots_survives_pickling():
    finding = Finding("code", "note", "message")
    assert pickle.loads(pickle.dumps(finding)) == finding
