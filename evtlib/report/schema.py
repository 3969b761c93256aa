"""results.schema.json: the JSON Schema of a results class, described from its docstrings."""

import inspect
import re
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from evtlib.core.result import create_adapter

_SECTION_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_ATTRIBUTE = re.compile(r"^(\w[\w, ]*?)(?: ?:.*)?\n((?: +.*\n?)+)", re.MULTILINE)


def build_schema(results_type: type) -> dict[str, Any]:
    """Return the schema of `results_type`, in which every top-level key is required."""
    schema = create_adapter(results_type).json_schema(schema_generator=_DocstringSchemaGenerator)
    required = list(schema["properties"])
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema, "required": required}


class _DocstringSchemaGenerator(GenerateJsonSchema):
    """Takes each field's description from the numpydoc Attributes section of its class."""

    def dataclass_schema(self, schema: Any) -> JsonSchemaValue:
        return _add_descriptions(super().dataclass_schema(schema), schema["cls"])

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        return _add_descriptions(super().model_schema(schema), schema["cls"])


def _add_descriptions(schema: JsonSchemaValue, cls: type) -> JsonSchemaValue:
    descriptions: dict[str, str] = {}
    for base in reversed(cls.__mro__):
        summary, attributes = _parse_docstring(base.__doc__ or "")
        descriptions |= attributes
    if "description" in schema or descriptions:
        schema["description"] = summary
    for name, field in schema.get("properties", {}).items():
        if name in descriptions:
            field["description"] = descriptions[name]
    return schema


def _parse_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """Return the text before the first section, and the description of each attribute."""
    summary, *parts = _SECTION_HEADING.split(inspect.cleandoc(docstring))
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    return " ".join(summary.split()), {
        name.strip(): " ".join(description.split())
        for names, description in _ATTRIBUTE.findall(sections.get("Attributes", ""))
        for name in names.split(",")
    }
