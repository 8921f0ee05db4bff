"""What fits give."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from psyforge import _native
from psyforge.errors import FitError
from psyforge.fitting._likelihood import Kind, Level, Likelihood, level, picture

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure


class Fit:
    """The maximum of a likelihood. It can be pickled.

    Attributes:
        parameters: Keyed as `free` was, and by the coefficients' names where there is a formula. One that
            depends on a column, or a factor's coefficient, maps each level to its value.
        standard_errors: From the curvature of the log-likelihood, keyed like `parameters`. It is NaN for a
            parameter that is at a bound or undetermined, and where noise hides the curvature.
        density: How the density of a response was computed: `closed-form`, `numerical` or `simulated`.
        log_likelihood: The natural log, of densities per second.
        log_likelihood_error: The standard error that simulating gives it, or 0 if it has none.
        aic: Akaike's information criterion.
        bic: The Bayesian information criterion, which counts only scored trials.
        trials: How many trials were scored.
        omissions: How many of the scored trials were omissions.
        missing: How many responses were missing, and not scored.
        masked: How many rows were masked.
        converged: Whether a check of the best point found nothing better.
        at_bound: The names of the parameters that are at a bound.
        undetermined: For each parameter that the data cannot determine, the range of values that fit about as
            well, keyed like `parameters`.
        evaluations: The likelihoods that the search took.
        estimates: The simulations of each condition, or of the sequence.
        bandwidth: The bandwidth with which simulated times were smoothed, if any were.
        method: The optimiser.
        seed: The seed that repeats the fit.
        intervals: With `bootstrap`, the central 95% of each parameter's refits, keyed like `parameters`.
        recovery: With `recover`, the `bias` and the `rmse` of each parameter, keyed likewise.
        group: With `by`, the level whose trials these are.
        failure: With `by`, why this group has no fit, if it has none. Its numbers are then NaN.
        warnings: What was warned of.
        likelihood: What was maximised.
    """

    def __init__(
        self, likelihood: Likelihood, search: dict[str, Any], record: dict[str, Any], summaries: list[Any]
    ) -> None:
        self._record = record
        self._search = search
        self._profiles: Any = None
        self.likelihood = likelihood
        self.failure: str | None = record["failure"]
        fitted = record["parameters"]
        self.parameters = self._keyed(math.nan if self.failure else each["value"] for each in fitted)
        self.standard_errors = self._keyed(each["standard_error"] or math.nan for each in fitted)
        self.density: str = record["density"]
        self.intervals = self._keyed(ends for ends, _ in summaries)
        self.recovery = self._keyed(both and {"bias": both[0], "rmse": both[1]} for _, both in summaries)
        self.undetermined = self._keyed(each["undetermined"] for each in fitted)
        self.log_likelihood: float = record["log_likelihood"]
        self.log_likelihood_error: float = record["log_likelihood_error"]
        self.aic: float = record["aic"]
        self.bic: float = record["bic"]
        self.trials: int = record["trials"]["scored"]
        self.omissions: int = record["trials"]["omissions"]
        self.missing: int = record["trials"]["missing"]
        self.masked: int = record["trials"]["masked"]
        self.converged: bool = record["converged"]
        self.at_bound: list[str] = [each["free"]["name"] for each in fitted if each["at_bound"]]
        self.evaluations: int = record["evaluations"]
        self.estimates: int = record["estimates"]
        self.bandwidth: float | None = record["bandwidth"]
        self.method: str = record["method"]
        self.seed: int = record["origin"]["seed"]
        self.group: Level | None = record["group"] and level(record["group"]["level"])
        self.warnings: list[str] = record["warnings"]

    @property
    def correlations(self) -> pandas.DataFrame:
        """The correlation between the errors of each two parameters that have a standard error."""
        import pandas

        names = self.likelihood.names
        return pandas.DataFrame(self._record["correlations"] or None, names, names, dtype=float)

    @property
    def bootstrap(self) -> pandas.DataFrame:
        """Each parameter's value in each resampling."""
        return self._refits("bootstrap")

    @property
    def recovered(self) -> pandas.DataFrame:
        """Each parameter's value in each fit of simulated data."""
        return self._refits("recovered")

    def profiles(
        self, *, client: Any = None, progress: bool | None = None
    ) -> dict[str, pandas.Series[float]]:
        """For each free parameter, the best log-likelihood at values around the fitted one.

        The others are fitted anew at each value, so the first call costs a few fits.
        """
        import pandas

        return {
            each["name"]: pandas.Series(each["log_likelihoods"], each["values"], name="log_likelihood")
            for each in self._profiled(client, progress)[0]
        }

    def plot(
        self, by: str | Iterable[str] = (), *, kind: Kind = "summary", correct: Level | None = None
    ) -> Figure:
        """Draws the data against the fitted model. `Likelihood.plot` describes the arguments."""
        if self.failure:
            raise FitError(f"there is no fit to draw: {self.failure}")
        return self.likelihood.plot(self.parameters, by, kind=kind, correct=correct)

    def plot_profiles(self) -> Figure:
        """Draws the `profiles`, with the level that bounds their 95% intervals."""
        from psyforge.plots._figures import draw

        return draw(self._profiled(None, None)[1])

    def to_frame(self) -> pandas.DataFrame:
        """One row, with the columns that `psyforge fit` writes."""
        return _frame([self])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes that row, as `psyforge.save` does."""
        _native.save_fits(path, [self._record])

    def __repr__(self) -> str:
        fitted = (f"{each['free']['name']}={each['value']:.4g}" for each in self._record["parameters"])
        error = f" ± {self.log_likelihood_error:.2f}" if self.log_likelihood_error else ""
        summary = f"log-likelihood {self.log_likelihood:.2f}{error} of {self.trials} trials"
        return f"<psyforge.Fit: {self.failure or ', '.join([*fitted, summary])}>"

    def _keyed(self, values: Iterable[Any]) -> dict[str, Any]:
        keyed: dict[str, Any] = {}
        for parameter, value in zip(self._record["parameters"], values, strict=True):
            free = parameter["free"]
            if value is not None and free["level"] is None:
                keyed[free["path"]] = value
            elif value is not None:
                keyed.setdefault(free["path"], {})[level(free["level"])] = value
        return keyed

    def _refits(self, kind: str) -> pandas.DataFrame:
        import pandas

        return pandas.DataFrame({each["free"]["name"]: each[kind] for each in self._record["parameters"]})

    def _profiled(self, client: Any, progress: bool | None) -> Any:
        from psyforge.fitting._fit import run_each

        def profile(engine: _native.Likelihoods, group: int, *hooks: Any) -> Any:
            return _native.Fitter(self._search, engine, None).profile(engine, group, self._record, *hooks)

        if self._profiles is None:
            self._profiles = run_each([self.likelihood], profile, client, progress)[0]
        return self._profiles


class Fits(Mapping[Level, Fit]):
    """The fit of each level of a column."""

    def __init__(self, fits: Iterable[Fit]) -> None:
        self._fits = {fit.group: fit for fit in fits if fit.group is not None}

    def __getitem__(self, group: Level) -> Fit:
        # Levels such as 19-digit identifiers are kept as text, and a float32 as the digits that it shows.
        typed = str(group)
        as_shown = level(float(typed)) if isinstance(group, np.floating) else typed
        return self._fits[as_shown if group not in self._fits and as_shown in self._fits else group]

    def __iter__(self) -> Iterator[Level]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    def plot(
        self, by: str | Iterable[str] = (), *, kind: Kind = "summary", correct: Level | None = None
    ) -> Figure:
        """Draws the mean over the groups that have a fit. `Likelihood.plot` describes the arguments."""
        fitted = [(fit.likelihood, fit.parameters) for fit in self.values() if not fit.failure]
        if not fitted:
            raise FitError("there is no fit to draw")
        return picture(fitted, by, kind, correct)

    def to_frame(self) -> pandas.DataFrame:
        """A row for each, with the columns that `psyforge fit --by` writes."""
        return _frame(self.values())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes those rows, as `psyforge.save` does."""
        _native.save_fits(path, [fit._record for fit in self.values()])

    def __repr__(self) -> str:
        return f"<psyforge.Fits of {', '.join(map(str, self))}>"

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(index=False, escape=True)


def _frame(fits: Iterable[Fit]) -> pandas.DataFrame:
    return frame_of(json.loads(_native.tabulate_fits([fit._record for fit in fits])))


def frame_of(table: dict[str, Any]) -> pandas.DataFrame:
    """The table in a JSON file of results."""
    import pandas

    rows = [[math.nan if cell is None else cell for cell in row] for row in table["rows"]]
    return pandas.DataFrame(rows, columns=table["columns"])
