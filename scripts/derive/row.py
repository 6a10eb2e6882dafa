"""One tensor of a table. Nothing here needs torch, so that tables can be written and tested without it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from .values import Path

FIRST_STAND_IN = 90001
STAND_IN = re.compile(r"9\d{4}")


@dataclass(eq=False)
class Row:
    """Open numbers in a name have five-digit stand-ins, so that transformers' patterns apply to it."""

    path: Path
    name: str
    shape: Any
    marks: dict[str, Any] = field(default_factory=dict)
