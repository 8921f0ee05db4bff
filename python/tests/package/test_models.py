"""Loading, saving, changing and drawing models."""

import copy
import pickle
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from specimens import PUBLISHED, assert_matches, line, published

import psyforge as pf


def layers(matrix: object) -> dict:
    """Two units that project to three."""
    return {
        "format": 1,
        "name": "layers",
        "nodes": [
            {"type": "ProcessingMechanism", "name": "a", "input_shapes": np.int32(2)},
            {"type": "ProcessingMechanism", "name": "b", "input_shapes": 3},
        ],
        "projections": [{"sender": "a", "receiver": "b", "matrix": matrix, "feedback": np.False_}],
    }


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_model_gives_psyneulinks_answer(name):
    model, inputs, answer = published(name)
    simulator = model.compile()
    assert_matches(
        (simulator.learn if "final_matrices" in answer["facts"] else simulator.run)(inputs), answer
    )


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_model_survives_dicts_pickles_and_files(name, tmp_path):
    model = published(name)[0]
    assert pf.Model.from_dict(model.to_dict()) == model
    assert pickle.loads(pickle.dumps(model)) == model
    for file in (tmp_path / "model.toml", tmp_path / "model.json"):
        model.save(file)
        assert pf.load(str(file)) == model
    assert model != line()


MATRIX = np.arange(6.0).reshape(2, 3)


@pytest.mark.parametrize(
    "matrix",
    [
        MATRIX.tolist(),
        tuple(MATRIX),
        np.asfortranarray(MATRIX),
        MATRIX.astype(np.int8),
        MATRIX.astype(">f4"),
        MATRIX.astype(object),
        np.repeat(MATRIX, 2, axis=1)[:, ::2],
    ],
)
def test_a_matrix_reads_the_same_however_it_is_stored(matrix):
    run = pf.Model.from_dict(layers(matrix)).compile("host").run({"a": [[1, 10]]})
    assert run["b"].tolist() == [[30, 41, 52]]


@pytest.mark.parametrize(
    ("document", "complaint"),
    [
        ({"name": "m"}, "format: is missing"),
        ([1, 2], "must be a table"),
        ({1: 2}, "the key 1"),
        (layers(None), r"projections\[0\]\.matrix: must be .* not None"),
        (layers(MATRIX * 1j), "complex128"),
        (layers(MATRIX * np.nan), "must be finite"),
        (layers(np.ma.masked_less(MATRIX, 1)), "masked"),
        (layers(MATRIX.T), "3x2"),
        (layers(10**400), "too large"),
    ],
)
def test_a_bad_document_is_refused_with_its_place(document, complaint):
    with pytest.raises(pf.ModelError, match=complaint):
        pf.Model.from_dict(document)


def test_a_document_that_holds_itself_is_refused():
    document = layers(MATRIX)
    document["nodes"].append(document)
    with pytest.raises(pf.ModelError, match="nested"):
        pf.Model.from_dict(document)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(pf.ModelError, match=r"absent\.toml: cannot be read"):
        pf.load(tmp_path / "absent.toml")


def test_a_model_tells_its_names_and_parameters():
    model = pf.Model.from_dict(layers(MATRIX))
    assert (model.name, model.inputs, model.outputs) == ("layers", ["a"], ["b.OutputPort-0"])
    assert type(model.parameters["a.function.slope"]) is float
    assert model.parameters["a_to_b.matrix"].tolist() == MATRIX.tolist()


def test_set_changes_one_model_and_a_refusal_changes_nothing():
    model = pf.Model.from_dict(layers(MATRIX))
    original = copy.copy(model)
    model.set("matrix[4]", np.float32(-1))
    assert model.get("matrix").tolist() == [[0, 1, 2], [3, -1, 5]]
    assert original.get("matrix[4]") == 4
    for path, value, complaint in [("slope", 1, "ambiguous"), ("a.slope", "2", "must be a number")]:
        with pytest.raises(pf.ModelError, match=complaint):
            original.set(path, value)
    assert original == pf.Model.from_dict(layers(MATRIX))


def awkwardly_named() -> pf.Model:
    nodes = [pf.ProcessingMechanism("<b>"), pf.ProcessingMechanism("θ & co")]
    return pf.Composition("m").pathway(nodes).build()


@pytest.mark.skipif(shutil.which("dot") is None, reason="needs Graphviz")
def test_a_notebook_gets_graphvizs_picture():
    picture = ElementTree.fromstring(awkwardly_named()._repr_mimebundle_()["image/svg+xml"])
    assert {"<b>", "θ & co"} <= set(picture.itertext())


def test_without_graphviz_a_notebook_gets_an_outline(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    outline = awkwardly_named()._repr_mimebundle_()["text/html"]
    assert "&lt;b&gt; → θ &amp; co" in outline
    assert "Install Graphviz" in outline
