"""The example notebooks, each in a Jupyter kernel. They are here because one of them needs PsyNeuLink."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[3] / "examples" / "notebooks"
# For each notebook, how many pictures it draws, and a last cell that checks what it found.
EXPECTED = {
    "hierarchical_fit": (2, "assert effect.low < -0.3 < effect.high < 0, effect"),
    "psyneulink_script": (
        2,
        "assert verdict, verdict\n"
        "assert times.shape == (300,)\n"
        "assert (means['decision.RESPONSE_TIME'].diff('decision.threshold') > 0).all()",
    ),
    "sweep": (
        2,
        # The accuracy and the mean decision time of a diffusion, from Bogacz et al. (2006).
        "a, v = np.meshgrid(*grid.values(), indexing='ij')\n"
        "expected = 1 / (1 + np.exp(-2 * a * v)) / (a / v * np.tanh(a * v) + 2.3)\n"
        "np.testing.assert_allclose(reward_rate, expected, rtol=0.03)",
    ),
}


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_finds_what_it_says(path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    pictures, check = EXPECTED[path.stem]
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "save it without its outputs"
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": FOLDER}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == pictures
    assert not [output.text for output in outputs if "SimulationWarning" in output.get("text", "")]


def test_a_job_that_ends_between_reports_leaves_no_failed_bar_but_an_interrupted_one_does():
    code = """
from psyforge._progress import reporting
with reporting(True, "ended", "trials") as tell:
    tell(9, 10, None)
try:
    with reporting(True, "interrupted", "trials") as tell:
        tell(3, 5, None)
        raise KeyboardInterrupt
except KeyboardInterrupt:
    pass
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    NotebookClient(notebook, timeout=600).execute()
    widgets = notebook.metadata.widgets["application/vnd.jupyter.widget-state+json"]["state"].values()
    assert [each["state"]["max"] for each in widgets if each["state"].get("bar_style") == "danger"] == [5]
