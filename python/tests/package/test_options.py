"""The options that Rust declares, as Python offers them."""

import inspect
import runpy

import pytest
from specimens import ROOT, line

import psyforge as pf

FUNCTIONS = [
    pf.Model.compile,
    pf.Model.sweep,
    pf.Model.search,
    pf.Simulator.sweep,
    pf.Simulator.search,
    pf.Likelihood.__init__,
    pf.fit,
]


def test_the_types_for_editors_follow_the_declarations():
    generator = runpy.run_path(str(ROOT / "python" / "tools" / "generate_keywords.py"))
    current = generator["TARGET"].read_text(encoding="utf-8")
    assert current == generator["source"](), "run python/tools/generate_keywords.py"


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__qualname__)
def test_each_option_is_shown_with_its_declared_default_and_its_help(function):
    parameters = inspect.signature(function).parameters
    for name, option in function._options.items():
        assert parameters[name].default == option.default
        assert f"    {name}: {option.help[:20]}" in function.__doc__


def test_a_misspelt_option_is_refused_as_python_would():
    model, inputs = line(), {}
    calls = [
        lambda: model.compile(treads=1),
        lambda: model.sweep(inputs, treads=1),
        lambda: model.search(inputs, {}, treads=1),
        lambda: model.compile().sweep(inputs, treads=1),
        lambda: model.compile().search(inputs, {}, maximize="line", treads=1),
        lambda: pf.Likelihood(model, {}, treads=1),
        lambda: pf.fit(model, {}, treads=1),
    ]
    for call in calls:
        with pytest.raises(TypeError, match="unexpected keyword argument 'treads'"):
            call()


def test_an_option_of_the_search_is_none_of_a_likelihood():
    with pytest.raises(TypeError, match="'bootstrap'"):
        pf.Likelihood(line(), {}, bootstrap=2)
