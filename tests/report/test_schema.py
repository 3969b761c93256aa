from dataclasses import dataclass

import jsonschema
import pytest

import evtlib
from evtlib.report.schema import build_schema


@dataclass
class Base:
    """A base class.

    Attributes
    ----------
    inherited : int
        From the base: a colon.
    """

    inherited: int


@dataclass
class Derived(Base):
    """The summary.

    Attributes
    ----------
    lower, upper
        A description on
        two lines.

    Examples
    --------
    undocumented
        Not an attribute.
    """

    lower: float
    upper: float
    undocumented: int = 0


def test_descriptions_come_from_attributes_sections():
    schema = build_schema(Derived)
    assert schema["description"] == "The summary."
    assert {name: field.get("description") for name, field in schema["properties"].items()} == {
        "inherited": "From the base: a colon.",
        "lower": "A description on two lines.",
        "upper": "A description on two lines.",
        "undocumented": None,
    }


@pytest.fixture(scope="module", params=["FmrResults", "PlanResults", "CaseResults"])
def schema(request):
    return build_schema(getattr(evtlib, request.param))


@pytest.mark.slow
def test_schema_is_valid_in_its_declared_dialect(schema):
    jsonschema.validators.validator_for(schema, default=None).check_schema(schema)
    assert {"format", "kind"} <= set(schema["required"])


def test_definitions_are_not_named_after_modules(schema):
    """Pydantic qualifies a name with its module when two classes share it: rename one."""
    assert [name for name in schema["$defs"] if "__" in name] == []


def test_every_field_has_a_description(schema):
    undocumented = [
        f"{name}.{key}"
        for name, definition in (schema["$defs"] | {schema["title"]: schema}).items()
        for key, field in definition.get("properties", {}).items()
        if not field.get("description")
    ]
    assert undocumented == []
