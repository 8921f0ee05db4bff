"""Result files, read back by the libraries that own their formats, and pictures."""

import json

import matplotlib
import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest
from diffusions import alone
from matplotlib import pyplot
from specimens import ROOT, diffusion, line

import psyforge as pf

matplotlib.use("agg")


def read(path):
    """A table and its metadata."""
    if path.suffix == ".parquet":
        return pd.read_parquet(path), json.loads(pyarrow.parquet.read_metadata(path).metadata[b"psyforge"])
    if path.suffix == ".npz":
        arrays = dict(np.load(path))
        metadata = json.loads(arrays.pop("metadata").item())
        return pd.DataFrame(arrays), metadata
    if path.suffix == ".json":
        document = json.loads(path.read_text())
        return pd.DataFrame(document["rows"], columns=document["columns"]), document["metadata"]
    table = pd.read_csv(path, sep="\t" if path.suffix == ".tsv" else ",", float_precision="round_trip")
    return table, json.loads(path.with_name(f"{path.name}.meta.json").read_text())


@pytest.fixture(scope="module")
def swept():
    return diffusion(noise=0.3).sweep({"decision": [1, 3]}, {"threshold": [0.5, 1, 2]}, estimates=4, seed=7)


@pytest.fixture(scope="module")
def fits():
    data = {"x": [1] * 4, "side": [1, 0, 1, 1], "rt": [0.6, 1.2, 0.9, 0.4], "who": ["Zoë", "<b>"] * 2}
    model, free = pf.load(ROOT / "examples/roitman/analytic.toml"), {"threshold": (0.1, 2)}
    responses = {"decision": "x"}, ("DECISION_OUTCOME", "side"), ("RESPONSE_TIME", "rt")
    return pf.fit(model, data, *responses, free, by="who", seed=2**64 - 1)


@pytest.fixture(autouse=True)
def _closed_figures():
    yield
    pyplot.close("all")


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".json", ".parquet", ".npz"])
def test_every_format_reads_back_exactly(swept, fits, suffix, tmp_path):
    path = tmp_path / f"results{suffix}"
    pf.save(swept, path)
    table, metadata = read(path)
    expected = swept["decision.RESPONSE_TIME"].squeeze("unit").to_series()
    assert list(table.itertuples(index=False, name=None)) == [(*at, value) for at, value in expected.items()]
    assert list(table) == ["threshold", "estimate", "trial", "decision.RESPONSE_TIME[0]"]
    assert (metadata["seed"], metadata["version"], len(metadata["model_hash"])) == (7, pf.__version__, 64)

    pf.save(fits, path)
    assert read(path)[0].fillna("").to_dict("list") == fits.to_frame().to_dict("list")


@pytest.mark.parametrize("suffix", [".parquet", ".npz"])
def test_a_table_of_several_batches_is_whole(suffix, tmp_path):
    wide = pf.Composition("wide", nodes=[pf.ProcessingMechanism("a", input_shapes=500)]).build()
    inputs = np.arange(9000 * 500.0).reshape(-1, 500)
    pf.save(wide.compile().run({"a": inputs}), tmp_path / f"run{suffix}")
    assert np.array_equal(read(tmp_path / f"run{suffix}")[0].set_index("trial"), inputs)


def test_a_runs_hash_follows_what_was_set(tmp_path):
    simulator, hashes = line().compile(), set()
    for slope in (2, 3, 2):
        simulator.set("slope", slope)
        pf.save(simulator.run({"a": [1]}), tmp_path / "run.json")
        hashes.add(read(tmp_path / "run.json")[1]["model_hash"])
    assert len(hashes) == 2


def test_a_label_stays_text_in_html(fits):
    assert "&lt;b&gt;" in fits._repr_html_()


def test_pictures_hold_the_results(fits):
    run = pf.plot(line().compile().run({"a": [1, 2, 0]}))
    assert run.axes[0].lines[0].get_ydata().tolist() == [3, 5, 1]
    swept = line().sweep({"a": [1, 3]}, {"slope": [2, 1], "intercept": [0, 10]})
    assert pf.plot(swept.sel(intercept=10)).axes[0].lines[0].get_xydata().tolist() == [[1, 12], [2, 14]]
    assert pf.plot(swept).axes[0].collections[0].get_array().tolist() == [[2, 4], [12, 14]]

    choices, _, times = fits["<b>"].plot().axes
    assert choices.containers[0].lines[0].get_ydata().tolist() == [0.5]
    assert sum(abs(bar.get_height()) * bar.get_width() for bar in times.patches) == pytest.approx(1)
    assert fits["Zoë"].plot_profiles().axes[0].lines[1].get_ydata().max() == 0


@pytest.mark.parametrize("suffix", [".csv", ".json", ".parquet", ".npz"])
def test_results_of_the_first_version_still_open(suffix):
    table, metadata = read(ROOT / "cli/tests/stored/format-1" / f"means{suffix}")
    assert table["echo.RESULT[0]"].tolist() == [3, -2.5, 6, -5]
    assert (metadata["format"], metadata["seed"]) == (1, 1)


def drawn(figure):
    return [panel.lines[0].get_ydata().tolist() for panel in figure.axes]


def test_a_picture_of_raw_results_shows_what_a_reduced_sweep_gives():
    model, job = (
        alone(pf.LinearBallisticAccumulator(deadline=1)),
        ({"decision": [1]}, {"rate": [0, 1]}, 500, 1),
    )
    means = model.sweep(*job, reduce="mean").to_array().squeeze().values
    assert np.array(drawn(pf.plot(model.sweep(*job)))) == pytest.approx(means)
    with pytest.raises(pf.InputError, match=r"record `decision\.OMISSION` too"):
        pf.plot(model.sweep(*job, outputs="RESPONSE_TIME"))


@pytest.mark.filterwarnings("ignore::psyforge.SimulationWarning")
def test_a_point_with_a_flag_is_a_gap_unless_its_flags_are_skipped():
    model, job = (
        alone(pf.GeneralizedDiffusion(time_step_size=0.01)),
        ({"decision": [0]}, {"threshold": [0.1, 1]}, 200, 1),
    )
    options = {"step_limit": 100, "outputs": "RESPONSE_TIME"}
    raw, skipped = (
        model.sweep(*job, **options),
        model.sweep(*job, **options, reduce="mean", skip_flagged=True),
    )
    assert np.isnan(drawn(pf.plot(raw))[0]).tolist() == [False, True]
    assert drawn(pf.plot(raw, skip_flagged=True))[0] == pytest.approx(skipped.to_array().squeeze().values)


def test_the_means_of_runs_that_end_early_are_saved_with_their_counts(tmp_path):
    ending = pf.Threshold("sum", "value", 2, ">=")
    node = pf.IntegratorMechanism("sum", function=pf.SimpleIntegrator())
    model = pf.Composition("m", nodes=[node], run_termination=ending).build()
    pf.save(model.sweep({"sum": [1, 1, 1]}, estimates=5, reduce="mean"), tmp_path / "means.csv")
    assert (tmp_path / "means.csv").read_text().split()[1:] == ["0,1.0,5", "1,2.0,5", "2,NaN,0"]
