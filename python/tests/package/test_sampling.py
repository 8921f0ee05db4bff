"""Posteriors, against integrals over a grid of a density in NumPy."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray
from diffusions import PROBLEM, alone, analytic, density, trials
from scipy import stats
from scipy.special import logsumexp

import psyforge as pf

# Unequal counts, so that some participants need the centred form and others the non-centred one.
PEOPLE = pd.concat(
    [
        trials(count, drift, seed=count).assign(id=f"p{count}")
        for count, drift in [(2, 1), (9, 0.2), (40, 2), (90, 1), (150, 0.5)]
    ],
    ignore_index=True,
)
FIXED = {"threshold": 0.8, "non_decision_time": 0.29}
PRIORS = {"drift_rate_Intercept": "Normal(0, 2)", "drift_rate_1|id_sigma": "HalfNormal(1)"}
DRIFT = {"free": {"drift_rate": (-5, 5)}, "fixed": FIXED}
POOLED = DRIFT | {"formulas": ["drift_rate ~ (1|id)"]}
BRIEF = {"chains": 2, "draws": 150, "tune": 60}
UNMIXED = pytest.mark.filterwarnings("ignore::psyforge.SimulationWarning")


def sample(data=PEOPLE, model=None, **options):
    return pf.sample(model or analytic(), data, **PROBLEM | {"progress": False} | options)


def logs(data, drifts):
    """The log-likelihood of each trial, at each drift."""
    return np.log([density(data.choice, data.rt, drift, 0.8, 0.29) for drift in drifts])


def assert_moments(row, values, weights):
    mean = np.average(values, weights=weights)
    assert row["mean"] == pytest.approx(mean, abs=4 * row.mcse_mean)
    assert row["sd"] == pytest.approx(np.sqrt(np.average((values - mean) ** 2, weights=weights)), rel=0.08)


@pytest.fixture(scope="module")
def draws():
    return sample(**POOLED, priors=PRIORS)


def test_a_hierarchical_posterior_is_that_of_a_grid(draws):
    drifts, means, sigmas = np.arange(-4, 6, 0.02), np.arange(-3, 5, 0.04), np.arange(0.02, 4, 0.04)
    of_people = np.array([np.exp(logs(own, drifts).sum(1)) for _, own in PEOPLE.groupby("id")])
    population = stats.norm.pdf(drifts, means[:, None, None], sigmas[:, None])
    weights = (population @ (of_people.T / of_people.max(1))).prod(-1)
    weights *= np.outer(stats.norm.pdf(means, 0, 2), stats.norm.pdf(sigmas))
    table = pf.summary(draws)
    assert_moments(table.loc["drift_rate_Intercept"], means, weights.sum(1))
    assert_moments(table.loc["drift_rate_1|id_sigma"], sigmas, weights.sum(0))
    assert table.r_hat.max() < 1.01
    assert draws["posterior"]["drift_rate_1|id"].sizes == {"chain": 4, "draw": 1000, "id": 5}
    assert json.loads(draws.attrs["priors"]) == PRIORS


def test_a_bounded_prior_and_cross_validation_are_those_of_a_grid():
    data, drifts = PEOPLE[:40], np.linspace(0, 6, 1201)[1:]
    found = {shape: sample(data, **DRIFT, priors={"drift_rate": f"Gamma({shape}, 2)"}) for shape in (2, 20)}
    compared, pointwise = pf.compare(found), logs(data, drifts)
    for shape, own in found.items():
        posterior = pointwise.sum(1) + stats.gamma.logpdf(drifts, shape, scale=0.5)
        assert_moments(pf.summary(own).loc["drift_rate"], drifts, np.exp(posterior - posterior.max()))
        left_out = logsumexp(posterior) - logsumexp(posterior[:, None] - pointwise, axis=0)
        assert compared.elpd[shape] == pytest.approx(left_out.sum(), abs=0.15)
    first = found[2]["posterior"]["drift_rate"].values[0, :3]
    np.testing.assert_allclose(found[2]["log_likelihood"]["response"][0, :3], logs(data, first), atol=1e-5)


def test_draws_from_the_priors_have_their_moments():
    formulas = ["drift_rate ~ (1|p|id)", "log(threshold) ~ (1|p|id)", "log(non_decision_time) ~ (1|p|id)"]
    prior = sample(formulas=formulas, priors=PRIORS | {"p|id_corr": "LKJ(3)"}, prior_only=True)["prior"]
    assert prior["drift_rate_Intercept"].std() == pytest.approx(2, rel=0.05)
    assert prior["drift_rate_1|id"].std() == pytest.approx(1, rel=0.08)
    # A correlation of LKJ(eta) in d dimensions has the variance 1 / (2 eta + d - 1).
    variances = prior["p|id_corr"].var(["chain", "draw"]).values[np.triu_indices(3, 1)]
    np.testing.assert_allclose(variances, 1 / 8, rtol=0.1)


def test_correlated_and_crossed_effects_without_information_keep_their_priors():
    # With no input, the data says nothing of the drift.
    data = PEOPLE[:60].assign(x=0.0, z=np.linspace(-1, 1, 60), item=np.arange(60) % 4)
    priors = PRIORS | {"drift_rate|id_corr": "LKJ(2)", "drift_rate_1|item_sigma": "HalfNormal(0.5)"}
    posterior = sample(data, **DRIFT, formulas=["drift_rate ~ (z|id) + (1|item)"], priors=priors)["posterior"]
    assert posterior["drift_rate_1|id_sigma"].mean() == pytest.approx(np.sqrt(2 / np.pi), rel=0.06)
    assert posterior["drift_rate_1|item"].std() == pytest.approx(0.5, rel=0.1)
    assert posterior["drift_rate|id_corr"][..., 0, 1].var() == pytest.approx(1 / 5, rel=0.1)


@UNMIXED
def test_threads_a_checkpoint_and_a_cluster_change_no_draw(tmp_path):
    from distributed import Client

    def drawn(**options):
        return sample(**POOLED, **BRIEF | options)["posterior"].to_dataset()

    whole, file = drawn(threads=1), tmp_path / "work"
    assert whole.equals(drawn(threads=3))
    assert not whole.equals(drawn(seed=2))
    drawn(draws=100, chains=1, checkpoint=file)
    file.write_bytes(file.read_bytes()[:-50])
    assert whole.equals(drawn(checkpoint=file, seed=None))
    with pytest.raises(pf.InputError, match="priors"):
        drawn(checkpoint=file, priors=PRIORS)
    with Client(n_workers=1, threads_per_worker=2, dashboard_address=None) as client:
        assert whole.equals(drawn(client=client))


def test_chains_that_are_too_short_are_warned_of():
    with pytest.warns(pf.SimulationWarning, match="draws"):
        sample(**POOLED, draws=20, tune=20)


def test_the_summary_finds_chains_that_differ_or_stick(draws):
    noise, tree = np.random.default_rng(1).normal(size=(4, 1000)), draws.copy()
    slow = np.zeros_like(noise)
    for step in range(1, 1000):
        slow[:, step] = 0.5 * slow[:, step - 1] + noise[:, step]
    for name, values in {"slow": slow, "apart": noise + np.c_[[0, 0, 0, 2]]}.items():
        tree["posterior"][name] = xarray.DataArray(values, dims=("chain", "draw"))
    table = pf.summary(tree)
    assert table.ess_bulk["slow"] == pytest.approx(4000 * (1 - 0.5) / (1 + 0.5), rel=0.15)
    assert table.r_hat["slow"] < 1.01 < 1.2 < table.r_hat["apart"]
    assert table.loc["slow", ["low", "high"]].tolist() == pytest.approx(np.quantile(slow, [0.025, 0.975]))


def test_predictions_follow_each_participant_and_are_drawn(draws):
    predicted = pf.predict(draws, analytic(), PEOPLE, **PROBLEM | POOLED, sets=100)
    shares = (
        predicted["posterior_predictive"]["choice"]
        .mean(["chain", "draw"])
        .to_pandas()
        .groupby(PEOPLE.id)
        .mean()
    )
    drifts = draws["posterior"]["drift_rate_Intercept"] + draws["posterior"]["drift_rate_1|id"]
    expected = (1 / (1 + np.exp(-1.6 * drifts))).mean(["chain", "draw"]).to_pandas()
    np.testing.assert_allclose(shares[["p40", "p90", "p150"]], expected[["p40", "p90", "p150"]], atol=0.025)
    for kind in ("effects", "traces", "participants", "predictions"):
        assert any(axes.has_data() for axes in pf.plot(predicted, kind=kind).axes)
    with pytest.raises(pf.InputError, match="same problem"):
        pf.predict(draws, analytic(), PEOPLE, **PROBLEM | DRIFT)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": {"drift": "Normal(0, 1)"}}, "nothing that takes one"),
        ({"priors": {"threshold": "Uniform(-2, -1)"}}, "outside the domain"),
        ({"priors": {"threshold": "Normal(1, -1)"}}, "threshold"),
        ({"priors": {"threshold": "Gauss(1, 1)"}}, "Gauss"),
        ({"chains": 0}, "chains"),
        ({"estimates": 100}, "no effect"),
    ],
)
def test_bad_input_is_refused_before_sampling(options, message):
    with pytest.raises(pf.InputError, match=message):
        sample(**options)


def test_draws_are_compared_only_with_draws_of_the_same_trials(draws):
    with pytest.raises(pf.InputError, match="same trials"):
        pf.compare({"all": draws, "some": sample(PEOPLE[:50], **DRIFT)})
    with pytest.raises(pf.InputError, match="other draws"):
        pf.compare({"draws": draws, "fit": pf.fit(analytic(), PEOPLE, **PROBLEM)})


@UNMIXED
def test_the_command_writes_the_same_draws_and_compares_them(tmp_path):
    analytic(**FIXED).save(tmp_path / "model.toml")
    PEOPLE.to_csv(tmp_path / "data.csv", index=False)

    def command(line):
        return subprocess.run(
            [sys.executable, "-m", "psyforge", *line.split()],
            cwd=tmp_path,
            check=True,
            capture_output=True,
            text=True,
        )

    common = "sample model.toml data.csv --input decision=x --choice DECISION_OUTCOME=choice "
    common += "--rt RESPONSE_TIME=rt --free drift_rate=-5:5 --seed 1 --chains 2 --draws 150 --tune 60"
    done = command(f"{common} --formula drift_rate~(1|id) -o pooled.csv --predict sets.csv --sets 3")
    command(f"{common} -o flat.parquet")
    assert "drift_rate_Intercept ~ Normal(0, 5)" in done.stderr
    own = sample(**POOLED, **BRIEF)
    written = pd.read_csv(tmp_path / "pooled.csv")["drift_rate_1|id[p40]"]
    np.testing.assert_allclose(
        written, own["posterior"]["drift_rate_1|id"].sel(id="p40").values.ravel(), atol=1e-6
    )
    assert len(pd.read_csv(tmp_path / "sets.csv")) == 3 * len(PEOPLE)
    assert command("compare flat.parquet pooled.csv").stdout.splitlines()[1].startswith("pooled,291,")


def test_an_emulator_gives_the_posterior_of_the_exact_density():
    function = pf.UserDefinedFunction(
        "[uniform() < 1 / (1 + exp(-bias)), 0.2 + exp(pace + 0.4 * normal())]",
        outputs=["DECISION_OUTCOME", "RESPONSE_TIME"],
        parameters={"bias": 0, "pace": 0},
    )
    random = np.random.default_rng(1)
    data = pd.DataFrame(
        {"x": 1, "choice": 1 * (random.random(200) < 0.7), "rt": 0.2 + random.lognormal(-1, 0.4, 200)}
    )
    draws = sample(data, alone(function), free={"bias": (-3, 3), "pace": (-3, 1)}, chains=2)
    table, biases = pf.summary(draws), np.linspace(-3, 3, 601)
    weights = stats.binom.pmf(data.choice.sum(), 200, 1 / (1 + np.exp(-biases)))
    exact = {"bias": np.average(biases, weights=weights), "pace": np.log(data.rt - 0.2).mean()}
    for name, sd in {"bias": np.sqrt(np.cov(biases, aweights=weights)), "pace": 0.4 / np.sqrt(200)}.items():
        assert table["mean"][name] == pytest.approx(exact[name], abs=0.3 * sd)
        assert table["sd"][name] == pytest.approx(sd, rel=0.15)
    assert json.loads(draws.attrs["emulator"])["bias"] <= 0.2


@UNMIXED
def test_chains_that_mix_slowly_run_longer():
    # A curved ridge mixes slowly, and choices alone show only the product of these two.
    free = {"drift_rate": (0.1, 5), "threshold": (0.1, 3)}
    draws = sample(trials(300), rt=None, free=free, draws=400, target_accept=0.99)
    assert draws.attrs["thinning"] > 1
    assert draws["posterior"].sizes["draw"] == 400
    share = trials(300).choice.mean()
    product = draws["posterior"]["drift_rate"] * draws["posterior"]["threshold"]
    assert product.mean() == pytest.approx(np.log(share / (1 - share)) / 2, abs=0.02)


def test_a_picture_can_show_some_of_the_variables(draws):
    name = next(iter(draws.posterior.data_vars))
    assert [axes.get_title().replace("\n", "") for axes in pf.plot(draws, variables=[name]).axes] == [name]
    with pytest.raises(pf.InputError, match=f"no `gain`, but {name}"):
        pf.plot(draws, variables=["gain"])
