"""The manual's Python examples run, its links resolve, and it covers the public names."""

import inspect
import re
from pathlib import Path

import pytest

import evtlib

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PUBLIC_NAMES = [name for name in evtlib.__all__ if not inspect.ismodule(getattr(evtlib, name))]


def find_examples(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text("utf-8"))


def list_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", list(filter(find_examples, PAGES)), ids=lambda page: page.name)
def test_python_examples_run(page, example_directory, monkeypatch):
    monkeypatch.chdir(example_directory)
    namespace = {}
    for example in find_examples(page):
        exec(compile(example, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in list_anchors(target), f"{path}#{anchor}"


def test_readme_links_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_api_reference_lists_every_public_name():
    reference = (ROOT / "docs" / "python.md").read_text("utf-8")
    assert [name for name in PUBLIC_NAMES if not re.search(rf"`{name}\b", reference)] == []


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_public_name_documents_example_and_parameters(name):
    value = getattr(evtlib, name)
    docstring = inspect.getdoc(value)
    assert ">>> " in docstring
    if inspect.isfunction(value):
        for parameter in inspect.signature(value).parameters:
            assert re.search(rf"(?m)^(\S+, )*\**{parameter}\b", docstring), parameter
