"""Images → stimuli → currents → circuit → β → fused image."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from circuits.circuit import Circuit
from fusion.align import Registration, register
from fusion.filters import shrink
from fusion.focus.grid import cells
from fusion.method import Array, Job, Stimulus
from fusion.methods import find_method
from spicesim.design import Design, given_design
from spicesim.engines import simulate_beta
from spicesim.engines.mapping import Mapping, default_mapping
from spicesim.errors import InputError
from spicesim.imaging.frames import Frames, Source, is_path
from spicesim.results.beta import BetaMap
from spicesim.results.fusion import Fusion
from spicesim.solvers import ngspice

FLAT = 1e-6
"""A range of β that is no more than the simulator's rounding."""

MAX_BETA = 1e9
"""The methods square β in single precision. Instruments mark an overflow with 9.9e37."""


def fuse(
    images: Sequence[Source] | Source,
    method: str = "focus",
    design: Design | None = None,
    *,
    engine: str = "auto",
    jobs: int | None = None,
    stimulus: Stimulus | None = None,
    mapping: Mapping | None = None,
    beta: Any = None,
    align: bool | None = None,
    white: float | None = None,
    progress: Callable[[int, int], None] | None = None,
    audit: bool = True,
) -> Fusion:
    """Fuse arrays or image files, with β from the design's circuit.

    `stimulus` maps a source's luma (0 to 255) to its activity, and `mapping` maps the method's stimuli to
    amperes. `beta`, an array or a file of shape (sources, h, w), takes the circuit's place. By default frames
    that need it are aligned; `align` forces or forbids it. `white` is the value of full brightness, where the files
    do not state it.
    """
    one_image = isinstance(images, np.ndarray) and images.ndim < 4 and images.shape[2:] <= (4,)
    if one_image or not isinstance(method, str):
        raise InputError("give the images in one list, as in fuse([a, b])")
    chosen, design = find_method(method), given_design(design)
    threads = ngspice.job_count(jobs)
    if beta is not None and mapping is not None:
        raise InputError("give β or a mapping, not both: with β given, no current is computed")
    given = None if beta is None else checked_beta(beta)

    images = [images] if is_path(images) else images
    frames = Frames(images, white, threads, progress)
    notes = list(frames.notes)
    registration = _registration(frames, method.lower() == "focus", align, notes)
    frames.place(registration)
    if method.lower() == "focus" and frames.colour and frames.greys:
        frames.lend_colour()
        notes.append(f"the first colour source gives the colour where a grey one wins: {', '.join(frames.greys)}")
    maps: list[BetaMap | None] = []

    def link(stimuli: Array) -> Array:
        if given is not None:
            maps.append(None)
            return _on_grid(given, stimuli.shape, frames.size)
        assert chosen.scale is not None
        currents = np.asarray((mapping or default_mapping(design, chosen.scale))(stimuli))
        if currents.shape != stimuli.shape:
            raise InputError(f"the mapping must return currents of shape {stimuli.shape}, not {currents.shape}")
        found = simulate_beta(currents, design, engine=engine, jobs=jobs, progress=progress, audit=audit)
        maps.append(found)
        if np.ptp(found.beta) < FLAT and np.ptp(stimuli):
            notes.append("β is the same everywhere, so the circuit decided nothing; `spicesim check` can say why")
        return found.beta

    options = getattr(design, chosen.section) if chosen.section else None
    fused = chosen(Job(frames, frames.span, link if chosen.scale else None, options, stimulus, threads))
    if not maps and (beta is not None or mapping is not None):
        raise InputError(f"{method}, as it is set, does not use the circuit, so it takes neither β nor a mapping")
    if not maps and (engine != "auto" or _own_circuit(design)):
        remedy = "; set nsst_iscm.linking=crossbar" if chosen.section == "nsst_iscm" else ""
        notes.append(f"{method}, as it is set, runs no circuit, so the hardware and the engine had no effect{remedy}")
    image = fused.image if frames.alpha is None else np.dstack([fused.image, frames.alpha])
    return Fusion(
        image=image,
        decision=fused.decision,
        beta=maps[0] if maps else None,
        method=method.lower(),
        sources=frames.names,
        white=frames.white,
        reference=registration.reference if registration else 0,
        offsets=tuple(registration.offsets if registration else [0.0] * len(frames)),
        profile=frames.profile,
        notes=tuple(notes),
        registration=registration,
    )


def _own_circuit(design: Design) -> bool:
    default = given_design(None)
    return any(getattr(design, part) != getattr(default, part) for part in Circuit.model_fields)


def _registration(frames: Frames, must_match: bool, align: bool | None, notes: list[str]) -> Registration | None:
    """The registration to apply, if any. Whatever is found and not mended goes into `notes`."""
    if align is False:
        return None
    found = register(frames.previews, frames.size)
    # Images of different modalities never match, and other methods are meant for those too.
    if found.unmatched and (must_match or align):
        names = ", ".join(frames.names[k] for k in found.unmatched)
        notes.append(f"could not match {names} to the rest; unless the frames are registered, expect ghosts")
    if align or not found.slight:
        return found
    if worst := max(found.offsets):
        notes.append(f"the frames are up to {worst:.1f} px apart and were fused as they are; --align registers them")
    return None


def checked_beta(beta: Any) -> Array:
    if is_path(beta):
        from spicesim.io.maps import read_map

        beta = read_map(Path(beta))
    elif isinstance(beta, BetaMap):
        beta = beta.beta
    try:
        with np.errstate(over="ignore"):
            values = np.asarray(beta).astype(np.float32, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputError("β must be an array of real numbers, with one map for each source") from error
    if not (usable := np.abs(values) <= MAX_BETA).all():
        raise InputError(f"β is NaN or beyond ±{MAX_BETA:g} at {tuple(np.argwhere(~usable)[0].tolist())}")
    return values


def _on_grid(beta: Array, shape: tuple[int, ...], size: tuple[int, ...]) -> Array:
    """Maps at the grid's size or the images'. A table holds them one under another."""
    count = shape[0]
    if beta.shape in (shape, (count * shape[1], shape[2])):
        return beta.reshape(shape)
    if beta.shape in ((count, *size), (count * size[0], size[1])):
        cell = max(cells(pixels, neurons) for pixels, neurons in zip(size, shape[1:], strict=True))
        return np.stack([shrink(plane, cell) for plane in beta.reshape(count, *size)])
    wanted = " or ".join(map(str, dict.fromkeys([(count, *size), shape])))
    raise InputError(f"β has shape {beta.shape}; it needs one map for each source, of shape {wanted}")
