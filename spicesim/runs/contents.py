"""What goes into the folder of each kind of run."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from circuits.parts.model_file import ModelFile, ReadFile
from spicesim.design import design_text, given_design, located, plain_key
from spicesim.errors import InputError, SimulationError
from spicesim.io.datasets import map_dataset, netcdf_bytes
from spicesim.io.runs import DESIGN, RESULTS, STUDY, SUMMARY, TILE, WAVEFORMS, NewFolder
from spicesim.io.strict_json import json_text
from spicesim.results.beta import BetaMap
from spicesim.results.check import Check
from spicesim.results.fusion import Fusion
from spicesim.results.sweep import Sweep, names_a_file
from spicesim.runs.study import FUNCTIONS, options_of
from spicesim.solvers import ngspice
from spicesim.studies import review
from spicesim.studies.doctor import versions
from spicesim.studies.sweep.grid import build_grid, corner_settings


def _plain(name: str) -> str:
    """A file name that every file system takes."""
    return re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[-80:]


class Contents:
    """Writes all of a run's files but the manifest and the report."""

    def __init__(self, folder: NewFolder, kind: str, arguments: Mapping[str, Any]) -> None:
        self.kind = kind
        self.folder, self.arguments = folder, {name: x for name, x in arguments.items() if x is not None}
        self.design = given_design(self.arguments.get("design"))
        self.versions = versions()
        self.options = {name: self.arguments[name] for name in options_of(kind) if name in self.arguments}
        self.inputs: dict[str, Any] = {}
        self.omitted: list[str] = []
        self.models: dict[tuple[Path, ReadFile | None], str] = {}
        points = build_grid(self.design, self.arguments.get("grid", {}), self.arguments.get("corners", {}), 1).designs
        self.used: dict[ReadFile, set[str]] = defaultdict(set)
        self.read: dict[str | None, ReadFile] = {}
        for design in (self.design, *points):
            for _, part in design:
                if isinstance(part, ModelFile) and part.library:
                    self.used[part.library] |= part.statements
                    self.read[part.file] = part.library

    def write(self, result: Any) -> None:
        self.folder.write(DESIGN, self._design_text(whole=True))
        summary = result.summary() | getattr(self, f"_{self.kind}")(result)
        self.folder.write(SUMMARY, json_text(summary | {"omitted": self.omitted}))
        python = [name for name in FUNCTIONS if name in self.arguments]
        self.folder.write(STUDY, json_text({"options": self.options, "inputs": self.inputs, "python": python}))

    def _beta(self, result: BetaMap, plane: str = "map") -> dict[str, Any]:
        maps = {"currents": result.currents, "beta": result.beta, **result.detail}
        self.folder.write(RESULTS, netcdf_bytes(map_dataset(maps)))
        if result.ngspice and self.design.topology.wired:
            try:
                tile = review.hardest_tile(self.design, result, *map(self.arguments.get, ("jobs", "controller")))
                self.folder.write(TILE, netcdf_bytes(tile))
            except (SimulationError, InputError) as error:
                self.omitted.append(f"the maps of stress and wire drop could not be simulated: {error}")
        if result.ngspice:
            self._circuit(result)
        findings = review.held_to_limits(self.design, result, plane)
        return {"findings": list(map(asdict, findings)), "frame_energy": review.frame_energy(self.design, result)}

    def _check(self, result: Check) -> dict[str, Any]:
        self.folder.write(RESULTS, netcdf_bytes(map_dataset(result.maps(), result.patterns)))
        self._circuit(result.beta)
        return {}

    def _fuse(self, result: Fusion) -> dict[str, Any]:
        from spicesim.imaging.files import write_image
        from spicesim.imaging.picture import Picture, from_array
        from spicesim.studies.fuse import checked_beta
        from spicesim.studies.fuse_files import write_decision
        from spicesim.studies.views import views

        images = self._images("images", "source")
        if "beta" in self.arguments:
            self.inputs["beta"] = "inputs/beta.nc"
            given = map_dataset({"beta": checked_beta(self.arguments["beta"])})
            self.folder.write(self.inputs["beta"], netcdf_bytes(given))
        fits_png = result.image.dtype.kind == "u" and result.image.shape[2:] != (2,)
        image = "data/fused.png" if fits_png else "data/fused.tif"
        write_image(self.folder.file(image), from_array(result.image, image, result.profile))
        if result.decision is not None:
            write_decision(self.folder.file("data/decision.png"), result)

        seen = views(images, result, self.arguments.get("white"), self.arguments.get("truth"))
        shown = {view: {name: f"data/{view}-{name}.png" for name in seen.pictures[view]} for view in seen.pictures}
        for view, files in shown.items():
            for name, file in files.items():
                write_image(self.folder.file(file), Picture(seen.pictures[view][name], profile=result.profile))
        circuit = self._beta(result.beta, "source") if result.beta else {}
        previews = {"views": shown, "preview_white": seen.white}
        return {"image": image, **previews, "metrics": seen.metrics, "scored": seen.scored, **circuit}

    def _sweep(self, result: Sweep) -> dict[str, Any]:
        for argument, stem in (("images", "source"), ("truth", "truth")):
            if argument in self.arguments:
                self._images(argument, stem)
        grid, corners = dict(self.arguments.get("grid", {})), self.arguments.get("corners", {})
        for key, values in grid.items():
            if names_a_file(key):
                grid[key] = list(map(self._model_at, result.data[plain_key(key)].to_numpy().tolist()))
            elif isinstance(values, Iterable) and not isinstance(values, str):
                grid[key] = list(values)
        self.options["grid"] = grid
        self.options["corners"] = {
            str(name): {key: self._model_at(x) if names_a_file(key) else x for key, x in changes.items()}
            for name, changes in corner_settings(self.design, corners).items()
        }
        self.folder.write(RESULTS, netcdf_bytes(result.data.assign_attrs(design=self._design_text(whole=False))))
        self._circuit(None)
        self.versions["ngspice"] = result.data.attrs["ngspice"]
        return {}

    def _circuit(self, found: BetaMap | None) -> None:
        """The decks, and a cell's waveforms. A finished run is not thrown away for want of them."""
        decks = dict(found.decks) if found else {}
        try:
            waveforms, decks["waveforms"] = review.cell_waveforms(
                self.design, review.middling_current(self.design, found)
            )
            self.folder.write(WAVEFORMS, netcdf_bytes(waveforms))
            self.versions["ngspice"] = ngspice.version()
        except (SimulationError, InputError) as error:
            self.omitted.append(f"the waveforms could not be simulated: {error}")
        if found and found.ngspice:
            self.versions["ngspice"] = found.ngspice
        for name, text in decks.items():
            self.folder.write(f"decks/{_plain(name)}.cir", text)

    def _images(self, argument: str, stem: str) -> list[Any]:
        """Files are copied as they are, without decoding; arrays become TIFFs."""
        from spicesim.imaging.files import write_image
        from spicesim.imaging.frames import files_of, is_path
        from spicesim.imaging.picture import from_array

        given = self.arguments[argument]
        given = [given] if is_path(given) or argument == "truth" else given
        sources = [one for image in given for one in (files_of([image]) if is_path(image) else [image])]
        names = self.inputs[argument] = []
        for number, source in enumerate(sources, 1):
            names.append(f"inputs/{stem}-{number:03}{_plain(source.suffix.lower()) if is_path(source) else '.tif'}")
            if is_path(source):
                shutil.copyfile(source, self.folder.file(names[-1]))
            else:
                write_image(self.folder.file(names[-1]), from_array(source, f"image {number}"))
        return sources

    def _design_text(self, *, whole: bool) -> str:
        tables = self.design.tables(whole=whole)
        for name, part in self.design:
            if isinstance(part, ModelFile) and part.library:
                tables[name]["file"] = self._model(part.library)
        return design_text(tables)

    def _model_at(self, file: Any) -> str | None:
        return None if file in (None, "default") else self._model(self.read[located(file, Path())])

    def _model(self, library: ReadFile) -> str:
        """What the run uses of the file as it was read, whatever has become of it since. A folder is passed on."""
        key = library.path, None if library.section else library
        if key not in self.models:
            self.models[key] = f"models/{len(self.models) + 1}/{_plain(library.path.name)}"
            corners = [other for other in self.used if other.section and other.path == library.path]
            excerpts = (one.excerpt(self.used[one]) for one in (corners if library.section else [library]))
            self.folder.write(self.models[key], "".join(excerpts))
        return self.models[key]
