"""A laboratory's verbal scale: each expression, and the LR above which it applies."""

from typing import Annotated

from pydantic import AfterValidator, Field


def _check_scale(scale: dict[str, float]) -> dict[str, float]:
    if len(set(scale.values())) < len(scale):
        raise ValueError("two expressions have the same LR: give each its own lower limit")
    if any(not expression.strip() or expression == "none" for expression in scale):
        raise ValueError('an expression must not be empty or "none", which is the lowest band')
    return scale


VerbalScale = Annotated[
    dict[str, Annotated[float, Field(ge=1)]], Field(min_length=1), AfterValidator(_check_scale)
]
