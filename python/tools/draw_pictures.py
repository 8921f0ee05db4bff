"""Redraws the pictures of the manual, by running the examples of the pages that are named.

A picture in `docs/pictures` is replaced if a page shows it, and one of that page's examples saves it.
"""

import contextlib
import doctest
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from matplotlib import pyplot

ROOT = Path(__file__).parents[2]


def run_examples(text: str) -> None:
    """Runs a page in the current folder, as `test_guides.py` does."""
    for folder in ("examples", "models"):
        shutil.copytree(ROOT / folder, folder)
    for model, name in re.findall(r'```toml\n(format = 2\nname = "(\w+)".*?)```', text, re.DOTALL):
        Path(f"{name}.toml").write_text(model, encoding="utf-8")
    examples = doctest.DocTestParser().get_doctest(text.replace("```", ""), {}, "the page", None, 0)
    if doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples).failed:
        sys.exit("an example failed")
    # Beside examples with their output, a plain block is only a sketch.
    if not examples.examples:
        exec("".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    transcript = "".join(re.findall(r"```console\n(.*?)```", text, re.DOTALL))
    typed = re.findall(r"^[$>] (.*)", transcript, re.MULTILINE)
    subprocess.run(["bash", "-e", "-c", "\n".join(typed)], stdout=subprocess.DEVNULL, check=True)


def redraw(page: Path) -> None:
    text = page.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        stack.callback(os.chdir, Path.cwd())
        os.chdir(folder)
        run_examples(text)
        pyplot.close("all")
        for name in re.findall(r"pictures/([\w-]+\.png)\)", text):
            if Path(name).exists():
                print(shutil.copyfile(name, ROOT / "docs" / "pictures" / name))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(f"usage: {sys.argv[0]} PAGE ...")
    for argument in sys.argv[1:]:
        redraw(Path(argument))
