"""The rounding of a reported LR, and its verbal equivalent."""

import math
from collections.abc import Mapping
from decimal import ROUND_FLOOR, Context
from itertools import pairwise
from typing import Literal

Proposition = Literal["Hp", "Hd"]
Strength = str  # "none", a key of DEFAULT_SCALE, or a laboratory's own expression
Scale = Mapping[Strength, float] | None  # the LR, or 1 / LR, above which each expression applies

# The example scale of ENFSI's 2015 guideline, as secondary sources report it.
DEFAULT_SCALE: dict[Strength, float] = {
    "weak": 2,
    "moderate": 10,
    "moderately_strong": 100,
    "strong": 1000,
    "very_strong": 10_000,
    "extremely_strong": 1_000_000,
}


def round_lr_magnitude(log10_lr: float) -> float:
    """Return max(LR, 1 / LR), rounded down to two significant figures."""
    return float(Context(2, ROUND_FLOOR).create_decimal(f"{10 ** abs(log10_lr):.12g}"))


def list_bands(scale: Scale = None) -> list[tuple[Strength, float, float]]:
    """Return each expression with its lower and upper limit, from "none" upwards."""
    scale = scale or DEFAULT_SCALE
    names = sorted(scale, key=scale.__getitem__)
    limits = pairwise([1, *(scale[name] for name in names), math.inf])
    return [(name, low, high) for name, (low, high) in zip(["none", *names], limits, strict=True)]


def get_strength(log10_lr: float, scale: Scale = None) -> Strength:
    """Return the verbal equivalent. An LR on a boundary takes the weaker expression."""
    magnitude = round_lr_magnitude(log10_lr)
    return next(name for name, _, upper_limit in list_bands(scale) if magnitude <= upper_limit)


def get_favoured(log10_lr: float | None, scale: Scale = None) -> Proposition | None:
    """Return the proposition that the LR supports, or None if its strength is "none"."""
    if log10_lr is None or get_strength(log10_lr, scale) == "none":
        return None
    return "Hp" if log10_lr > 0 else "Hd"
