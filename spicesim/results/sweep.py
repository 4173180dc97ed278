"""The trials of a sweep, their yield, and what moves it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from spicesim.design import plain_key
from spicesim.results.display import Result
from spicesim.results.scores import Row

if TYPE_CHECKING:
    from xarray import Dataset

FORMAT = 1
MEANS = ("beta_error", "q_abf", "mi", "psnr", "pulses", "missed")


def names_a_file(key: str) -> bool:
    """Whether a key of a grid or a corner takes a model file."""
    return plain_key(key).endswith(".file")


@dataclass(frozen=True)
class Sweep(Result, leading=("axes", "points", "exceeded", "notes")):
    """All is in `data`, so `Sweep(xarray.load_dataset(path))` restores a saved sweep. Its axes are `corner`, if
    there are corners, and the grid's keys. Its variables, by their further dimensions, are:

    - none: `yield`, `yield_low` and `yield_high`; `varies`, which is false where nothing is random
    - `trial`: `seed`; `passed`; `failed` and its `error`; each of `check`'s measurements, by its limit's name;
      `beta_rms`; `q_abf`, `mi` and `psnr`, if they were scored; under a loop, the mean `pulses` for a cell and the
      cells `missed`; `engine`; and `audit`, the worst gap to a fresh ngspice run, or NaN
    - `trial` and `limit`: `exceeded`

    `influence`, if anything varies, has the dimensions `parameter`, in order of rank, and `measure`. `resumed`
    counts the trials that came from the file `journal`.
    """

    data: "Dataset" = field(repr=False)
    resumed: int = 0
    journal: Path | None = None

    @property
    def axes(self) -> list[str]:
        return list(map(str, self.data["yield"].dims))

    @property
    def notes(self) -> list[str]:
        return self.data.attrs["notes"].splitlines()

    def trials(self) -> Sequence[Row]:
        """A row for each trial. `exceeded` names the limits that it missed."""
        return _TrialRows(self.data)

    def points(self) -> list[Row]:
        """A row for each point. Means and worsts leave out failed simulations; the yield counts them as misses."""
        data = self.data
        columns = {
            "trials": data["passed"].count("trial"),
            **{name: data[name].sum("trial") for name in ("passed", "failed")},
            **{name: data[name] for name in ("yield", "yield_low", "yield_high")},
            **{f"{name}_mean": data[name].mean("trial") for name in MEANS if name in data},
            "beta_error_worst": data["beta_error"].reduce(np.fmax.reduce, "trial"),
            **{f"exceeded_{name}": data["exceeded"].sel(limit=name).sum("trial") for name in self.exceeded()},
        }
        flat = {name: values.to_numpy().ravel().tolist() for name, values in columns.items()}
        labels = [data[axis].to_numpy().tolist() for axis in self.axes]
        return [
            {axis: values[at] for axis, values, at in zip(self.axes, labels, index, strict=True)}
            | {name: values[point] for name, values in flat.items()}
            for point, index in enumerate(np.ndindex(data["yield"].shape))
        ]

    def exceeded(self) -> dict[str, int]:
        """The number of trials that missed each limit, the commonest first."""
        counts = self.data["exceeded"].sum([*self.axes, "trial"]).to_series()
        return dict(Counter({name: int(count) for name, count in counts.items() if count}).most_common())

    def errors(self) -> dict[str, int]:
        """The number of failed simulations with each message, the commonest first."""
        return dict(Counter(map(str, self.data["error"].to_numpy()[self.data["failed"].to_numpy()])).most_common())

    def influence(self) -> list[Row]:
        """A row for each parameter, in order of rank, with its effect on each measure."""
        if "influence" not in self.data:
            return []
        return self.data["influence"].to_dataset("measure").to_dataframe().reset_index().to_dict("records")

    def worst(self) -> Row | None:
        """The trial with the largest β error."""
        errors = self.data["beta_error"].to_numpy()
        return None if np.isnan(errors).all() else self.trials()[int(np.nanargmax(errors))]

    def summary(self) -> dict[str, Any]:
        """All but the single trials, for JSON. The yield is among the `points`, and at the top if there is but one."""
        data, points, worst = self.data, self.points(), self.worst()
        failed = np.flatnonzero(data["failed"])
        gaps = data["audit"].to_numpy()[data["audit"].notnull().to_numpy()]
        return {
            "axes": {axis: data[axis].to_numpy().tolist() for axis in self.axes},
            "trials": data["passed"].size,
            **{name: int(data[name].sum()) for name in ("passed", "failed")},
            **{name: points[0][name] for name in ("yield", "yield_low", "yield_high") if len(points) == 1},
            "confidence": float(data.attrs["confidence"]),
            "points": points,
            "exceeded": self.exceeded(),
            "errors": self.errors(),
            "influence": self.influence(),
            "first_failed": self.trials()[int(failed[0])] if failed.size else None,
            "worst": worst,
            "audit": {
                "trials": gaps.size,
                "worst": float(gaps.max()) if gaps.size else None,
                "includes_worst_trial": worst is not None and not np.isnan(worst["audit"]),
            },
            "ngspice": data.attrs["ngspice"],
            "resumed": self.resumed,
            "notes": self.notes,
        }


class _TrialRows(Sequence[Row]):
    """Rows are made as they are read, since a million dictionaries would fill the memory."""

    def __init__(self, data: "Dataset") -> None:
        dims, self.shape = data["seed"].dims, data["seed"].shape
        self.labels = {str(name): data[name].to_numpy().tolist() for name in dims}
        self.columns = {str(name): x.to_numpy() for name, x in data.data_vars.items() if x.dims == dims}
        self.limits, self.exceeded = data["limit"].to_numpy(), data["exceeded"].to_numpy()

    def __len__(self) -> int:
        return self.columns["seed"].size

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number := range(len(self))[number], range):
            return [self[n] for n in number]
        index = np.unravel_index(number, self.shape)
        return (
            {name: labels[at] for (name, labels), at in zip(self.labels.items(), index, strict=True)}
            | {name: values.item(number) for name, values in self.columns.items()}
            | {"exceeded": " ".join(self.limits[self.exceeded[index]])}
        )
