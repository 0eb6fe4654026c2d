"""A verb's keywords as checked options."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from brierly.results.base import Finding


@dataclass(frozen=True, slots=True)
class Asked:
    """What was asked for: the keywords, with those of a plan filled in."""

    keywords: Mapping[str, Any]
    plan_sha256: str | None = None
    findings: tuple[Finding, ...] = ()


def asked(keywords: Mapping[str, Any], options_class: type) -> Asked:
    return Asked(keywords)
