"""The examples of the manual."""

import doctest
import os
import re
import shutil
import subprocess
import sysconfig

import pytest
from matplotlib import pyplot
from specimens import ROOT

PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
}


def having(fence):
    return sorted(name for name, text in PAGES.items() if f"```{fence}\n" in text)


@pytest.fixture
def page(request, tmp_path, monkeypatch):
    """Its text, in a folder that is like the repository's root and has the models that it writes out."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    for folder in ("examples", "models"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    text = PAGES[request.param]
    for model, name in re.findall(r'```toml\n(format = 2\nname = "(\w+)".*?)```', text, re.DOTALL):
        (tmp_path / f"{name}.toml").write_text(model, encoding="utf-8")
    yield text
    pyplot.close("all")


@pytest.mark.parametrize("page", having("pycon"), indirect=True)
def test_python_examples_hold(page):
    # To doctest, a closing fence would be one more line of output.
    examples = doctest.DocTestParser().get_doctest(page.replace("```", ""), {}, "the page", None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert attempted > 0
    assert failed == 0


@pytest.mark.parametrize("page", having("console"), indirect=True)
def test_commands_succeed_and_print_what_is_shown(page):
    transcript = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL))
    steps = re.findall(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", transcript, re.MULTILINE)
    assert steps
    for typed, shown in steps:
        command = ["bash", "-o", "pipefail", "-c", typed.replace("\n> ", "\n")]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        assert not shown or doctest.OutputChecker().check_output(shown, done.stdout, doctest.ELLIPSIS), (
            done.stdout
        )


def anchors(text):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
        for title in re.findall(r"^#+ (.*)", text, re.M)
    }


@pytest.mark.parametrize("name", sorted(PAGES))
def test_links_lead_somewhere(name):
    here = ROOT / name
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[name], flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = here.parent / (path or here.name)
        assert target.exists(), path
        assert not anchor or anchor in anchors(target.read_text(encoding="utf-8")), f"{path}#{anchor}"
