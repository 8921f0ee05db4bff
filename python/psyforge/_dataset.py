"""A sweep's results as an xarray Dataset. Importing xarray is slow, so this is imported on first use."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import xarray

if TYPE_CHECKING:
    from psyforge import _native
    from psyforge._arguments import Floats

UNIT = "unit"
# The attribute of a port that names the ports which tell where it holds an omission's stand-in.
OMISSIONS = "omissions"


class MixedWidthDataset(xarray.Dataset):  # type: ignore[no-untyped-call]
    """A Dataset of ports that differ in width.

    A dimension has one length throughout a Dataset, so here a port of 3 units lies along `unit_3`.
    Taken out by name, it lies along `unit`, as it does in any other sweep.
    """

    __slots__ = ()

    def __init__(self, data_vars: Mapping[Any, Any] | None = None, *others: Any, **named: Any) -> None:
        ports = {name: _by_width(port) for name, port in (data_vars or {}).items()}
        super().__init__(ports, *others, **named)

    def __getitem__(self, key: Any) -> Any:
        item = super().__getitem__(key)
        if isinstance(item, xarray.DataArray):
            units = [dim for dim in item.dims if _is_unit(dim)]
            if len(units) == 1 and key not in self.dims:
                return item.rename({units[0]: UNIT})
        return item

    def __setitem__(self, key: Any, value: Any) -> None:
        super().__setitem__(key, _by_width(value))

    @property
    def data_vars(self) -> Any:
        """The ports along the Dataset's own dimensions. xarray builds new Datasets from these."""
        return xarray.Dataset._construct_direct(
            self._variables, self._coord_names, self._dims, self._attrs, self._indexes
        ).data_vars


def dataset(answer: _native.SweepAnswer, axes: dict[str, Floats], *, reduced: bool) -> xarray.Dataset:
    """Each port is a view of the answer's one array."""
    outer = [*axes] if reduced else [*axes, "estimate"]
    mixed = len({stop - start for start, stop in answer["columns"].values()}) > 1
    ports = {
        port: (
            [*outer, "trial", _unit_of(stop - start) if mixed else UNIT],
            answer["values"][..., start:stop],
            {OMISSIONS: answer["stand_ins"][port]} if port in answer["stand_ins"] and not reduced else {},
        )
        for port, (start, stop) in answer["columns"].items()
    }
    report = answer["report"]
    counts = {} if answer["counts"] is None else {"count": ([*outer, "trial"], answer["counts"])}
    origin = {key: value for key, value in answer["origin"].items() if value is not None}
    return (MixedWidthDataset if mixed else xarray.Dataset)(
        ports,
        coords={**axes, "flagged": (outer, answer["flagged"]), **counts},
        attrs={"seed": report["seed"], "flagged": report["flagged"], "flags": report["flags"], **origin},
    )


def _by_width(port: Any) -> Any:
    """Undoes the renaming of a port that was taken out."""
    if isinstance(port, xarray.DataArray | xarray.Variable) and UNIT in port.dims:
        return xarray.DataArray(port).rename({UNIT: _unit_of(port.sizes[UNIT])})
    return port


def _unit_of(width: int) -> str:
    return f"{UNIT}_{width}"


def _is_unit(dim: Hashable) -> bool:
    return isinstance(dim, str) and dim.startswith(f"{UNIT}_") and dim.removeprefix(f"{UNIT}_").isdigit()
