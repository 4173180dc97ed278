"""A run, as its folder holds it."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spicesim.design import Design
from spicesim.io.runs import RESULTS, TILE, WAVEFORMS, Manifest, verified
from spicesim.results.display import Result

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from xarray import Dataset


@dataclass(frozen=True)
class SavedRun(Result, leading=("kind",)):
    """`manifest`, `summary` and `study` are the folder's `run.json`, `summary.json` and `study.json`.

    Arrays are read on first use, and are None where the run has none. docs/reports.md describes them.
    """

    path: Path
    manifest: Manifest = field(repr=False)
    design: Design = field(repr=False)
    summary: dict[str, Any] = field(repr=False)
    study: dict[str, Any] = field(repr=False)

    @property
    def kind(self) -> str:
        return self.manifest.kind

    @property
    def functions(self) -> list[str]:
        """The arguments that were Python code, and must be given again to repeat the run."""
        return [name for name in self.study["python"] if name != "mapping"]

    @cached_property
    def data(self) -> "Dataset | None":
        """The maps of current and β; a check's other maps too; or a sweep's trials."""
        return self._dataset(RESULTS)

    @cached_property
    def waveforms(self) -> "Dataset | None":
        """One cell's write and read, from ngspice."""
        return self._dataset(WAVEFORMS)

    @cached_property
    def tile(self) -> "Dataset | None":
        """The stress and wire drop in the most heavily driven tile of a `fuse` or `beta` run."""
        return self._dataset(TILE)

    @cached_property
    def image(self) -> "NDArray[Any] | None":
        """The fused image, as `spicesim.fuse` returned it."""
        from spicesim.imaging.files import read_image

        return (
            read_image(verified(self.path, self.manifest, self.summary["image"])).with_alpha()
            if self.kind == "fuse"
            else None
        )

    @property
    def decks(self) -> dict[str, str]:
        """A sample of what ngspice ran, by purpose."""
        paths = (self.path / name for name in self.manifest.files if name.startswith("decks/"))
        return {path.stem: path.read_text(encoding="utf-8") for path in paths}

    def _dataset(self, name: str) -> "Dataset | None":
        import xarray

        return xarray.load_dataset(self.path / name, engine="h5netcdf") if name in self.manifest.files else None
