"""The examples of the manual."""

import doctest
import re

import pytest
from specimens import ROOT


@pytest.mark.parametrize(
    "guide", ["own-components.md", "decision-models.md", "learning.md", "python.md", "fitting.md"]
)
def test_the_examples_hold(guide, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    page = (ROOT / "docs" / guide).read_text(encoding="utf-8")
    for model, name in re.findall(r'```toml\n(format = 1\nname = "(\w+)".*?)```', page, re.DOTALL):
        (tmp_path / f"{name}.toml").write_text(model, encoding="utf-8")
    # To doctest, a closing fence would be one more line of output.
    examples = doctest.DocTestParser().get_doctest(page.replace("```", ""), {}, guide, None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert attempted > 0
    assert failed == 0
