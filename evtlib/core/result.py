"""The base class of results: frozen dataclasses with a JSON form and an HTML display."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Self, cast

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class _ArraySchema:
    """Makes pydantic store an array as a JSON list, without importing pydantic until then."""

    json_type: Any
    dtype: type

    def __get_pydantic_core_schema__(self, _source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(
            lambda values: np.array(values, dtype=self.dtype),
            handler.generate_schema(self.json_type),
            serialization=core_schema.plain_serializer_function_ser_schema(
                lambda array: np.asarray(array).tolist()
            ),
        )


Floats = Annotated[NDArray[np.float64], _ArraySchema(list[float | None], np.float64)]
Ints = Annotated[NDArray[np.int64], _ArraySchema(list[int], np.int64)]


@cache
def create_adapter(result_type: type) -> Any:
    """Return pydantic's serialiser and validator for a dataclass."""
    from pydantic import TypeAdapter

    return TypeAdapter(result_type)


class Result:
    """The base of every result. A number that does not exist is None, never NaN."""

    def to_json(self) -> str:
        """Return the result as JSON."""
        adapter = create_adapter(cast(type, type(self)))
        text = adapter.dump_json(self, indent=1, warnings=False, fallback=lambda x: x.item())
        return text.decode()

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Return the result that `to_json` wrote as `text`."""
        return create_adapter(cast(type, cls)).validate_json(text)

    def _repr_html_(self) -> str:
        from evtlib.core.html import render_html

        return render_html(self)


def build_frame(rows: Sequence[Any]) -> "pd.DataFrame":
    """Return a row for each dataclass. A nested field `rate.upper` is the column `rate_upper`."""
    import pandas as pd

    return pd.DataFrame([_flatten_fields(row) for row in rows])


def _flatten_fields(row: Any, prefix: str = "") -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for field in fields(row):
        name, value = prefix + field.name, getattr(row, field.name)
        columns |= _flatten_fields(value, f"{name}_") if is_dataclass(value) else {name: value}
    return columns
