"""Python functions, translated, against the functions themselves."""

import math
import runpy

import numpy as np
import psyneulink as pnl
import pytest
from numpy import exp

import psyforge as pf

WEIGHTS = np.array([[1.0, -2.0, 0.5], [0.25, 3.0, -1.0], [2.0, 0.0, 1.0]])
LIMIT = 0.3


def arithmetic(x):
    a, b = x[0], x[1]
    return [a * b - a / (2 + b**2), -(a**2) + a // 0.7 + b % 0.4, (a > b) * 1.0 + (a <= LIMIT)]


def early_returns(x, gain=2.0, unused=1.0):
    """A docstring is no statement."""
    if x[0][0] > 0.5:
        return x[0] * gain
    y = x[1] + 1
    if -0.5 < y[1] < 0.8 and not y[0] > 2:
        y = y * y
    elif y[2] > 1 or y[0] < 0:
        return -y
    return y - gain


def loops(x):
    total = np.zeros(3)
    for i in range(len(x)):
        for j in range(x.shape[1] - 1, -1, -1):
            total[j] += x[i, j] * (i + 1)
    for position, row in enumerate(x):
        total = total + position * row
    return total


def reassigns_its_argument(variable):
    if variable[0][0] > 0:
        variable = variable * 2
    return [value**2 for value in variable[-1][1:]]


def numpy_calls(x):
    v = np.array(x[0])
    return [
        np.maximum(v, 0)
        + np.where(v > 0, exp(v), np.tanh(v))
        + np.clip(v, -0.2, 0.2)
        + np.sign(v) * np.ceil(v),
        v @ WEIGHTS + np.dot(WEIGHTS, x[1]) + np.sum(x, axis=0) + sum(x) + x.mean(),
        [np.linalg.norm(v) + v.std(), np.argmax(v) + x.max(axis=1)[1], np.prod(v) * np.pi],
    ]


def scalar_calls(x):
    a, b = float(x[0][0]), x[1][2]
    return [
        math.sqrt(abs(a)) + math.cos(b) + math.log10(1 + a * a),
        int(5 * a) + min(a, b, 0.1),
        max(x[0]),
        (a and b) + math.e,
    ]


def rearranges(x):
    joined = np.concatenate([x[0], x[1][:1]])
    return np.hstack(
        [
            np.cumsum(joined) + np.append(x[:, 0], x.T[2][::-1]) + np.roll(joined, 1) + np.full(4, x[0][0]),
            np.outer(x[0], x[1])[1] + x.reshape(3, 2)[:, 1] + np.arange(3) + np.zeros(x.shape)[0],
            np.diff(x[0]) + np.max(x, 1) + x[1][[2, 0]] + np.linspace(0, 0.5, 2),
        ]
    )


def orders_and_lists(x):
    return [np.linalg.norm(x[0], 1)] + [sum(a * b for a, b in zip(x[0], x[1]))]  # noqa: RUF005, B905


def casts(x):
    return (x[0] * 3).astype(int) + np.floor(x[1]).astype(bool) + np.sum(x.shape) * x.ndim + max(x[0][0], 0.2)


def scaled_by(factor):
    return lambda x: factor * x[int(x[0][0] > 0)]


first, second = (lambda x: x[0] + 1), (lambda x: x[1] - 1)


def translated(function):
    return pf.from_psyneulink(
        pnl.ProcessingMechanism(name="f", default_variable=np.ones((2, 3)), function=function)
    )


@pytest.mark.parametrize(
    "function",
    [
        arithmetic,
        early_returns,
        loops,
        reassigns_its_argument,
        numpy_calls,
        scalar_calls,
        rearranges,
        orders_and_lists,
        casts,
        scaled_by(3.5),
        first,
        second,
    ],
)
def test_a_translation_computes_what_python_does(function):
    rows = np.random.default_rng(1).uniform(-1.5, 1.5, (40, 2, 3))
    got = translated(function).compile(device="host").apply("f.function", rows)
    np.testing.assert_allclose(got, [np.ravel(function(row.copy())) for row in rows], rtol=1e-12, atol=1e-14)


def test_keyword_arguments_are_parameters():
    model = translated(pnl.UserDefinedFunction(early_returns, default_variable=np.ones((2, 3)), gain=3.0))
    assert model.parameters == {"f.function.gain": 3.0}


def only_measures(x, gains=WEIGHTS[0], scale=2.0):
    return x[0] * len(gains) + np.zeros_like(scale)


def test_a_parameter_may_be_used_only_for_its_shape():
    function = pnl.UserDefinedFunction(only_measures, default_variable=np.ones((2, 3)))
    got = translated(function).compile(device="host").apply("f.function", np.ones((1, 2, 3)))
    assert got.tolist() == [[3, 3, 3]]


def written(body, folder):
    """A function with these lines, in a file from which its source can be read."""
    file = folder / "written.py"
    opening = (
        "import numpy as np\nTURN = np.roll(np.eye(3), 1, axis=0)\ndef f(x):\n    a, b = x[0][0], x[0][1]\n"
    )
    file.write_text(opening + "".join(f"    {line}\n" for line in body))
    return runpy.run_path(str(file))["f"]


def repeated(template, count=1200):
    return "".join(template.format(4 * step / count - 2) for step in range(count))


CHAINS = {
    "sum": ["return a" + repeated(" + b * {} - a")],
    "product": ["return x[0]" + repeated(" * (b + {0}) / (b + {0})")],
    "tests": ["return 1.0 * (b > 0" + repeated(" and a < 3 + {}") + repeated(" or b < {} - 3") + ")"],
    "operands": [
        "return (a" + repeated(" and b + {}") + ") + (0" + repeated(" or a * (a > {} + 2)") + " or b)"
    ],
    "bits": ["return 1.0 * ((b > 0)" + repeated(" & (a < 3 + {})", 200) + repeated(" ^ (a > {})", 200) + ")"],
    "products": ["return x[0]" + " @ TURN" * 200 + " + (x" + " @ TURN" * 20 + ")[1]"],
    "lists": ["return np.sum([a]" + " + [b]" * 200 + " == np.ones(201) * b)"],
    "index": ["return x[0][0" + " + 1 - 1" * 600 + "]"],
    "cases": ["y = " + repeated("x[0] * {0} if a < {0} else ") + "x[1]", "return y"],
    "elif": [repeated("if a < {0}: y = b * {0}\n    el") + "se: y = a", "return y"],
    "returns": [*repeated("if a < {0}: return b * {0}\n").splitlines(), "return a"],
}


@pytest.mark.parametrize("name", CHAINS)
def test_a_long_chain_has_pythons_bits(name, tmp_path):
    function, rows = written(CHAINS[name], tmp_path), np.random.default_rng(1).uniform(-1.5, 1.5, (8, 2, 3))
    got = translated(function).compile(device="host").apply("f.function", rows)
    np.testing.assert_array_equal(got, [np.ravel(function(row)) for row in rows])


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("return " + "a * (" * 150 + "b" + " + 1)" * 150, "nested"),
        ("return a" + " ** 1" * 600, "nested"),
        ("return 1" + " + 1" * 1200 + " << 1", "on line 5"),
    ],
    ids=["brackets", "powers", "shift"],
)
def test_what_is_long_and_untranslatable_is_refused(line, reason, tmp_path):
    with pytest.raises(pf.Unsupported, match=reason):
        translated(written([line], tmp_path))


def extremes(x):
    return [np.argmax(x[0]), np.argmin(x), max(x[0]), min(x[1]), max(x[0][1], x[0][0]), np.max(x[0])]


def test_a_nan_among_the_candidates_has_the_effect_that_it_has_in_python():
    rows = np.array([[[1, np.nan, 2], [np.nan, 1, 0]], [[np.inf, 1, np.nan], [3, np.nan, 2]]])
    got = translated(extremes).compile(device="host").apply("f.function", rows)
    np.testing.assert_array_equal(got, [extremes(row) for row in rows])


def signs_and_negations(x):
    return [np.sign(x[0]) + np.sign(x[1]), 1.0 * (np.logical_not(x[0] > 0) & (x[1] > 0))]


def test_a_sign_is_a_number_and_a_negation_is_a_truth_value():
    rows = np.random.default_rng(2).uniform(-1, 1, (8, 2, 3))
    got = translated(signs_and_negations).compile(device="host").apply("f.function", rows)
    np.testing.assert_array_equal(got, [np.ravel(signs_and_negations(row)) for row in rows])
    # NumPy adds truth values with `or`.
    with pytest.raises(pf.Unsupported, match="logical_not"):
        translated(lambda x: 1.0 * (np.logical_not(x[0]) + np.logical_not(x[1])))


def test_a_string_is_a_function_of_its_parameters():
    function = pnl.UserDefinedFunction("np.sum([x, 2]) * y ** 2", x=3, y=0.5, np=np)
    model = pf.from_psyneulink(function)
    assert (model.get("x"), model.get("y")) == (3, 0.5)
    assert model.compile(device="host").run({function.name: [0]}).values.tolist() == [[1.25]]


def traces(x, trace=1.0, decay=0.5):
    if x[0][0] < 0:
        return trace + 0 * x
    return decay * trace + x


def tracing(function):
    function = pnl.UserDefinedFunction(function, default_variable=[[0, 0]], stateful_parameter="trace")
    node = pnl.ProcessingMechanism(name="f", input_shapes=2, function=function)
    return node, pnl.Composition(nodes=[node])


def test_a_stateful_parameter_takes_each_result_in_either_mode(accelerated):
    node, composition = tracing(traces)
    for mode in (pnl.ExecutionMode.LLVMRun, pnl.ExecutionMode.Python, pnl.ExecutionMode.LLVMRun):
        composition.run({node: [[1, 2], [-1, 9]]}, execution_mode=mode)
    expected = np.repeat([[1.5, 2.5], [1.75, 3.25], [1.875, 3.625]], 2, axis=0)
    np.testing.assert_allclose(np.reshape(composition.results, (6, 2)), expected)


def test_a_stateful_parameter_whose_first_shape_matters_is_refused():
    with pytest.raises(pf.Unsupported, match="`trace` whose shape matters"):
        pf.from_psyneulink(tracing(lambda x, trace=1.0: np.sum(trace) + x)[1])


def endless(x):
    while x[0][0] > 5:
        x = x / 2
    return np.sort(x)


def shares_an_array(x):
    y = x[0]
    y[0] = 1
    return x[0]


def shares_a_view(x):
    y = np.ravel(x)
    y[0] = 1
    return x[0]


def keeps_a_total(x, total=np.zeros(2)):  # noqa: B008
    total[0] += x[0][0]
    return total


def truncates(x):
    y = np.array([0, 0])
    y[0] = x[0][0]
    return y


def repeats_a_list(x):
    return [x[0][0]] * 2


def changes_shape(x):
    y = x[0]
    if y[0] > 0:
        y = y[:2]
    return y


@pytest.mark.parametrize(
    ("function", "parts"),
    [
        (endless, [f"`while x[0][0] > 5:` on line {endless.__code__.co_firstlineno + 1}", "`np.sort(x)`"]),
        (shares_an_array, ["`y[0] = 1`"]),
        (shares_a_view, ["`y[0] = 1`"]),
        (keeps_a_total, ["`total[0] += x[0][0]`"]),
        (truncates, ["`y[0] = x[0][0]`"]),
        (repeats_a_list, ["[x[0][0]] * 2"]),
        (changes_shape, ["f.function", "`y`"]),
        (eval("lambda x: x"), ["source cannot be read"]),
    ],
)
def test_anything_else_is_refused_with_its_line(function, parts):
    with pytest.raises(pf.Unsupported) as refusal:
        translated(function)
    assert all(part in str(refusal.value) for part in parts), refusal.value
