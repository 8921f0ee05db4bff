"""Building models from the library's classes."""

import runpy

import pytest
from specimens import ROOT, assert_matches, published

import psyforge as pf


def test_the_classes_follow_the_engines_definitions():
    generator = runpy.run_path(str(ROOT / "python" / "tools" / "generate_library.py"))
    current = generator["TARGET"].read_text(encoding="utf-8")
    assert current == generator["source"](), "run python/tools/generate_library.py"


def test_nesting_conditions_and_gating_give_psyneulinks_answer():
    features = pf.TransferMechanism("features", input_shapes=3, integrator_mode=True, integration_rate=0.4)
    objects = pf.TransferMechanism("objects", input_shapes=2, function=pf.Tanh(gain=1.5))
    perception = pf.Composition("perception", condition=pf.Always())
    perception.connect(features, objects, [[1.0, -0.5], [0.3, 0.8], [-0.7, 0.4]])
    scene = pf.ProcessingMechanism("scene", input_shapes=3, condition=pf.AtPass(0))
    store = pf.IntegratorMechanism(
        "store",
        input_shapes=2,
        function=pf.SimpleIntegrator(rate=0.5),
        condition=pf.EveryNCalls(perception, 1),
        reset_stateful_function_when=pf.AtTrialStart(),
    )
    readout = pf.ProcessingMechanism(
        "readout", input_shapes=2, function=pf.SoftMax(gain=2), condition=pf.AfterNCalls("store", 4)
    )
    context = pf.ProcessingMechanism("context", function=pf.Logistic(gain=2), condition=pf.AtPass(0))
    opening = pf.GatingSignal("opening", [store, "scene.OutputPort-0"])
    gate = pf.GatingMechanism("gate", monitor_for_gating=[context], gating_signals=[opening])
    model = pf.Composition("m").pathway([scene, perception, store, readout]).add(context, gate).build()

    _, inputs, answer = published("nested_gating")
    assert_matches(model.compile("host").run({scene: inputs["scene"], context: inputs["context"]}), answer)


def test_a_controller_finds_the_best_allocation():
    node = pf.ProcessingMechanism("a")
    peak = pf.UserDefinedFunction("-(variable - best) ** 2", parameters={"best": 6})
    score = pf.ObjectiveMechanism("score", monitor=[node], function=peak)
    gain = pf.ControlSignal("gain", ["a.slope"], allocation_samples=range(1, 5))
    controller = pf.OptimizationControlMechanism("search", score, control_signals=[gain])
    model = pf.Composition("m", nodes=[node, score], controller=controller, controller_mode="BEFORE").build()
    assert model.compile("host").run({node: [2, 3]}).controllers[0].allocations.tolist() == [[3], [2]]


def test_an_object_names_its_own_node_among_namesakes():
    inner, outer, reader = (pf.ProcessingMechanism(name) for name in ("v1.2", "v1.2", "reader"))
    model = pf.Composition("m", nodes=[pf.Composition("inner", nodes=[inner]), outer]).connect(inner, reader)
    run = model.build().compile("host").run({"inner": [5], '"v1.2"': [7]})
    assert run[reader].tolist() == [[5]]


def test_one_object_cannot_be_two_nodes():
    node = pf.ProcessingMechanism("a")
    with pytest.raises(pf.ModelError, match="`a` is in `m` twice"):
        pf.Composition("m", nodes=[node, pf.Composition("inner", nodes=[node])]).build()


def test_a_class_stands_for_its_defaults_and_a_subclass_for_its_base():
    class Layer(pf.TransferMechanism):
        pass

    model = pf.Composition("m", nodes=[Layer("a", function=pf.Logistic)]).build()
    assert model.compile("host").run({"a": [0]})["a"].tolist() == [[0.5]]


def test_a_field_has_its_other_names():
    assert pf.Composition("m", nodes=[pf.LCAMechanism("a", threshold=0.7)]).build().get("a.threshold") == 0.7
    with pytest.raises(pf.ModelError, match="also given"):
        pf.Composition("m", nodes=[pf.LCAMechanism("a", threshold=0.7, termination_threshold=0.6)]).build()


def test_a_misspelt_field_is_never_ignored():
    with pytest.raises(TypeError, match="slop"):
        pf.Linear(slop=2)
    with pytest.raises(AttributeError, match="slop"):
        pf.Linear().slop = 2


def test_a_component_in_the_wrong_place_is_refused():
    with pytest.raises(pf.ModelError, match="there is no type `Always`"):
        pf.Composition("m", nodes=[pf.ProcessingMechanism("a", function=pf.Always())]).build()
    loop = pf.Composition("m")
    loop.nodes = [loop]
    with pytest.raises(pf.ModelError, match="holds itself"):
        loop.build()


def test_a_component_prints_as_it_was_written():
    node = pf.DDM("d", function=pf.DriftDiffusionIntegrator(noise=0.5))
    assert repr(node) == "DDM(name='d', function=DriftDiffusionIntegrator(noise=0.5))"
