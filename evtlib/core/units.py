"""The boundary between a matcher's units and the library's.

The library computes on similarities, where a higher score is more similar. A public function that
is decorated with `convert_units` takes and returns the matcher's own units: distances are negated
on the way in and restored on the way out. The annotations `Score`, `ScoreArray`, `ScoreRange` and
`ScoresLike` mark the parameters, return values and dataclass fields that are converted.
"""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass, replace
from functools import wraps
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from evtlib.core.errors import InputError
from evtlib.core.result import Floats

Direction = Literal["similarity", "distance"]

_SCORE, _RANGE = "score", "score range"
Score = Annotated[float, _SCORE]
ScoreArray = Annotated[Floats, _SCORE]
ScoreRange = Annotated[tuple[float, float], _RANGE]  # ascending in either direction
ScoresLike = Annotated[ArrayLike, _SCORE]

Parameters = ParamSpec("Parameters")
Value = TypeVar("Value")


def convert_units(function: Callable[Parameters, Value]) -> Callable[Parameters, Value]:
    """Let a function or method that is written for similarities take distances too.

    The direction is the function's `direction` argument, or the `direction` field of any dataclass
    among its arguments. `function` itself sees "similarity" in both.
    """
    signature = inspect.signature(function)

    @wraps(function)
    def call_converted(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Value:
        direction = _find_direction([*args, *kwargs.values()], kwargs.get("direction"))
        if direction == "similarity":
            return function(*args, **kwargs)
        bound = signature.bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            annotation = signature.parameters[name].annotation
            bound.arguments[name] = _negate(value, annotation, "similarity")
        if "direction" in bound.arguments:
            bound.arguments["direction"] = "similarity"
        result = function(*bound.args, **bound.kwargs)
        return _negate(result, signature.return_annotation, "distance")

    return call_converted


def _find_direction(arguments: Iterable[Any], declared: Any) -> Direction:
    if declared not in (None, *get_args(Direction)):
        raise InputError(f'direction must be "similarity" or "distance", not {declared!r}')
    directions = {getattr(value, "direction", None) for value in arguments if _is_record(value)}
    directions = (directions | {declared}) - {None}
    if len(directions) > 1:
        raise InputError("the arguments mix similarities and distances: give them one direction")
    return "distance" if "distance" in directions else "similarity"


def _negate(value: Any, annotation: Any, direction: Direction) -> Any:
    """Return `value` with its marked scores negated and its `direction` fields set."""
    if _is_record(value):
        changes = {
            f.name: _negate(getattr(value, f.name), f.type, direction) for f in fields(value)
        }
        return replace(
            value, **changes | ({"direction": direction} if "direction" in changes else {})
        )
    if value is None:
        return None
    if isinstance(value, dict):
        return {key: _negate(item, annotation, direction) for key, item in value.items()}
    if _has_marker(annotation, _RANGE):
        return 0.0 - value[1], 0.0 - value[0]
    is_score = _has_marker(annotation, _SCORE)
    if type(value) in (list, tuple):
        if is_score and all(isinstance(item, int | float) for item in value):
            return type(value)(0.0 - item for item in value)
        return type(value)(_negate(item, annotation, direction) for item in value)
    if not is_score:
        return value
    try:
        negated = 0.0 - np.asarray(value, dtype=float)  # unlike -x, this never gives -0.0
    except (TypeError, ValueError) as error:
        raise InputError(f"scores must be numbers: {error}") from None
    return negated if negated.ndim else float(negated)


def _is_record(value: Any) -> bool:
    return is_dataclass(value) and not isinstance(value, type)


def _has_marker(annotation: Any, marker: str) -> bool:
    return annotation is marker or any(_has_marker(a, marker) for a in get_args(annotation))
