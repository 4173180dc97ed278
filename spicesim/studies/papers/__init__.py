"""What `spicesim reproduce` rebuilds. A new item is a study here, perhaps a drawing, and a line in `ITEMS`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from spicesim.errors import InputError

if TYPE_CHECKING:
    from spicesim.results.papers import Reproduced
    from spicesim.studies.papers.setting import Setting


@dataclass(frozen=True)
class Experiment:
    """`study` is "module:function" in this package, and maps a `Setting` and the `arguments` to a `Reproduced`.

    `drawing` is "module:function" in `spicesim.report.papers`, and maps that to a figure.
    """

    study: str
    drawing: str | None = None
    arguments: tuple[str, ...] = ()

    def __call__(self, setting: "Setting") -> "Reproduced":
        return resolve_name(f"{__name__}.{self.study}")(setting, *self.arguments)


ITEMS = {
    "overview": Experiment("overview:run", "images:overview"),
    "fig2": Experiment("fig2:run", "device:fig2"),
    "fig5": Experiment("fig5:run", "device:fig5"),
    "fig6": Experiment("fig6:run", "device:fig6"),
    "fig10": Experiment("fig10:run", "images:fig10"),
    "fig11": Experiment("fig11:run", "images:fig11"),
    "fig12": Experiment("fig12:run", "images:gallery"),
    "table3": Experiment("table3:run"),
    "liu-fig4": Experiment("liu_fig4:run", "images:gallery"),
    "liu-fig6": Experiment("liu_figures:run", "images:gallery", ("a",)),
    "liu-fig7": Experiment("liu_figures:run", "images:gallery", ("b",)),
    "liu-fig8": Experiment("liu_figures:run", "images:gallery", ("c",)),
    "liu-fig9": Experiment("liu_figures:run", "images:gallery", ("d",)),
    "liu-table1": Experiment("liu_tables:run", None, ("a", "b")),
    "liu-table2": Experiment("liu_tables:run", None, ("c", "d")),
    "ablation": Experiment("ablation:run"),
    "yield": Experiment("tolerance:run", "tolerance:figure"),
}


def find_items(names: Sequence[str]) -> dict[str, Experiment]:
    """The named items, or all of them. Case, dots and underscores do not matter: "Fig.2" and "liu_fig4" work."""

    def plain(name: str) -> str:
        return "".join(filter(str.isalnum, name.lower()))

    known = {plain(name): name for name in ITEMS}
    for name in names:
        if plain(name) not in known:
            raise InputError(f"unknown item {name!r}; choose from {', '.join(ITEMS)}")
    return {known[plain(name)]: ITEMS[known[plain(name)]] for name in names or ITEMS}
