"""Log-likelihoods that other programs have published for real data."""

import numpy as np
import pytest
from diffusions import alone, fokker_planck, likelihood
from scipy import stats
from specimens import ROOT

import psyforge as pf


def free(*paths):
    return dict.fromkeys(paths, (0, 1))


def test_stans_densities_of_the_full_diffusion_and_their_derivatives(published):
    paths = ["threshold", "rate", "starting_value", "non_decision_time"]
    paths += ["drift_sd", "start_range", "non_decision_range"]
    for case in published("stan_wiener_full").itertuples():
        trial = {"x": [1], "choice": [1], "rt": [case.rt]}
        scored = likelihood(trial, alone(pf.GeneralizedDiffusion()), free=free(*paths))
        # Stan has the whole distance, shares of it, and the least non-decision time.
        a, start = case.a, case.w - 0.5
        point = [a / 2, case.v, start * a, case.t0 + case.st0 / 2, case.sv, case.sw * a, case.st0]
        value, (bound, v, z, t0, sv, sz, st0) = scored.gradient(point)
        assert value == pytest.approx(case.log_density, abs=1e-6)
        ours = [-t0, bound / 2 + z * start + sz * case.sw, v, z * a, t0, sv, sz * a, st0 + t0 / 2]
        # At a range of 0, Stan states 0 in place of the one-sided derivative.
        compared = slice(None if case.st0 else -1)
        assert ours[compared] == pytest.approx(case[10:][compared], abs=2e-6)


def test_forstmanns_ballistic_accumulators(published):
    data = published("forstmann_pmwg").eval("choice = 1 * (stim == resp)").assign(x=1)
    model = alone(pf.LinearBallisticAccumulator(positive_drifts=True, rate=[1, 1]), 2)
    paths = free("start_range", "threshold", "rate[1]", "rate[0]", "non_decision_time")
    for person in published("forstmann_pmwg_lba_last_draw").itertuples():
        own = data[data.subject == person.subject]
        scored = likelihood(own, model, inputs={"decision": ["x", "x"]}, free=paths)
        start, gap, *others = np.exp(person[2:7])
        floored = np.maximum(scored.pointwise([start, start + gap, *others]), np.log(1e-10))
        assert floored.sum() == pytest.approx(person.log_lik, abs=1e-6)


def test_the_deviance_of_hddms_learning_model(published):
    means = published("rlddm_hddm_posterior").set_index("node")["mean"]
    model, total = pf.load(ROOT / "models/learning_diffusion/model.toml"), 0
    for person, own in published("rlddm_data").rename(columns={"response": "choice"}).groupby("subj_idx"):
        series = own.sort_values("split_by", kind="stable")
        scored = likelihood(
            series,
            model,
            inputs={"learner": ["choice", "feedback"]},
            restart="split_by",
            mask=~series.split_by.duplicated(),
            lapse=0.05,
            lapse_range=(0, 5),
            free=free("threshold", "rate", "non_decision_time", "learning_rate"),
        )
        a, v, t, alpha = (means[f"{name}_subj.{person}"] for name in ("a", "v", "t", "alpha"))
        total += scored([a / 2, v, t, 1 / (1 + np.exp(-alpha))])
    assert scored.density == "closed-form"
    assert -2 * total == pytest.approx(10002.296, abs=1e-3)


@pytest.mark.parametrize("person", [1, 2, 3])
def test_the_flanker_fits_of_driftdm(published, person):
    stored = published("ulrich_flanker_dmc_fits").set_index("ID").loc[person]
    data = published("ulrich_flanker_driftdm").query("ID == @person")
    data = data.assign(choice=1 - data.Error, rt=data.RT, x=np.where(data.Cond == "comp", 1, -1))
    point = {"rate": stored.muc, "threshold": stored.b, "amplitude": stored.A, "tau": stored.tau}
    point |= {"non_decision_time": stored.non_dec, "non_decision_sd": stored.sd_non_dec}
    point |= {"start_shape": stored.alpha}
    ours = likelihood(data, pf.load(ROOT / "models/dmc/model.toml"), free={}, fixed=point)()

    expected = 0
    for sign, own in data.groupby("x"):
        times, passing = fokker_planck(
            lambda t, _, a=sign * stored.A, tau=stored.tau: (
                stored.muc + a / tau * np.exp(1 - t / tau) * (1 - t / tau)
            ),
            stored.b,
            stats.beta(stored.alpha, stored.alpha, -stored.b, 2 * stored.b).pdf,
            own.rt.max(),
        )
        delays = stats.norm.pdf(own.rt.to_numpy()[:, None] - times, stored.non_dec, stored.sd_non_dec)
        expected += np.log(np.trapezoid(passing[own.choice] * delays, times)).sum()
    assert ours == pytest.approx(expected, abs=0.02)
    # dRiftDM stops solving once 99.9% of the decisions are over. One response of person 1 comes after
    # that, so their stored value is not the model's.
    assert abs(ours + stored.neg_log_lik) < 2 or data.rt.max() > 1


def test_the_numerical_density_of_roitman_and_shadlens_data(published):
    data = published("roitman_rts").query("monkey == 1 and 0.1 < rt < 1.65")
    data = data.assign(x=data.coh, choice=data.correct)
    fixed = {"rate": 10.3079, "threshold": 0.74602, "non_decision_time": 0.3079}
    options = {"free": {}, "fixed": fixed, "lapse": 0.02, "lapse_range": (0, 2), "window": "ignore"}
    model = alone(pf.GeneralizedDiffusion())
    assert likelihood(data, model, **options)() == pytest.approx(-205.487, abs=1e-3)
    assert likelihood(data, model, **options, density="numerical")() == pytest.approx(-205.487, abs=0.1)
