"""The page of components, against the definitions that it is written from."""

import re
import runpy

import pytest
from specimens import ROOT

from psyforge._native import describe_library

TOOLS = ROOT / "python" / "tools"


@pytest.fixture
def generator(monkeypatch):
    monkeypatch.syspath_prepend(TOOLS)
    return runpy.run_path(str(TOOLS / "generate_reference.py"))


def test_the_page_follows_the_engines_definitions(generator):
    current = generator["TARGET"].read_text(encoding="utf-8")
    assert current == generator["source"](), "run python/tools/generate_reference.py"


def test_every_component_has_a_section_and_every_link_a_heading(generator):
    page = generator["source"]()
    headings = {text.lower().replace(" ", "-") for text in re.findall(r"^#+ (.*)$", page, re.MULTILINE)}
    assert {name.lower() for name, entry in describe_library().items() if "fields" in entry} <= headings
    assert set(re.findall(r"\]\(#([^)]*)\)", page)) <= headings


def test_no_component_of_the_library_is_listed_as_unsupported(generator):
    rows = generator["UNSUPPORTED"].read_text(encoding="utf-8").splitlines()
    subjects = [row.split("|")[1].strip() for row in rows if row.startswith("| `")]
    whole_components = [subject for subject in subjects if re.fullmatch(r"`\w+`(, `\w+`)*", subject)]
    assert whole_components
    assert not set(re.findall(r"\w+", " ".join(whole_components))) & describe_library().keys()
