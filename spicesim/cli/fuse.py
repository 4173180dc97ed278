"""`spicesim fuse`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spicesim.cli.options import (
    ColumnsOption,
    DesignOption,
    EngineOption,
    JobsOption,
    JsonOption,
    OverwriteOption,
    RunDirOption,
    SetOption,
    chosen_design,
    given_map,
    recording,
)
from spicesim.cli.output import (
    print_beta,
    print_fields,
    print_json,
    print_notes,
    print_read,
    print_run,
    progress_bar,
    read_fields,
    run_fields,
)
from spicesim.errors import InputError, SimulationError

if TYPE_CHECKING:
    from spicesim.results.fusion import Fusion


def fuse(
    images: Annotated[list[Path], typer.Argument(help="Images, a TIFF stack, or folders.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .png, .jpg or .tif file; or a folder, for a batch.")
    ],
    method: Annotated[str, typer.Option(help="focus, mpcnn, nsst-iscm, modal, or a comparison method.")] = "focus",
    beta: Annotated[Path | None, typer.Option(help="Maps of β, one for each source, in place of the circuit.")] = None,
    decision: Annotated[
        Path | None, typer.Option(help="Also save each pixel's winning source: an image, .npy, .csv or .nc.")
    ] = None,
    align: Annotated[bool | None, typer.Option(help="Register the frames, or don't. By default, where needed.")] = None,
    white: Annotated[float | None, typer.Option(help="The value of full brightness, such as 4095.")] = None,
    columns: ColumnsOption = None,
    design: DesignOption = "paper",
    settings: SetOption = None,
    engine: EngineOption = "auto",
    jobs: JobsOption = None,
    run_dir: RunDirOption = None,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Fuse images, with β from the circuit.

    A folder is one stack if the output is an image. Otherwise it is a batch of scenes, named as in 01_A.png and
    01_B.png; two or more folders are paired by file name. In a batch, --run-dir gets a run folder for each scene.
    """
    from fusion.methods import find_method
    from spicesim.solvers.ngspice import warm_up

    if find_method(method).scale and beta is None and engine != "closed-form":
        warm_up()
    import cv2

    from spicesim.imaging.files import READABLE
    from spicesim.imaging.frames import files_of
    from spicesim.studies.fuse_files import fuse_files

    if jobs:
        cv2.setNumThreads(jobs)
    options: dict[str, Any] = {"method": method, "engine": engine, "jobs": jobs, "align": align, "white": white}
    options["design"] = chosen = chosen_design(design, settings)
    options["keep"] = [Path(design), *chosen.model_files(), *filter(None, [beta])]
    read = given_map(beta, "beta", columns, None)
    maps = read.values if read else None
    if all(path.is_dir() for path in images) and output.suffix.lower() not in READABLE:
        if beta is not None:
            raise InputError("--beta holds the maps of one scene, so it cannot serve a batch")
        raise typer.Exit(_fuse_batch(images, output, decision, run_dir, overwrite, as_json, options))

    with recording(run_dir, overwrite) as run:
        sources = files_of(images)  # Before the output can join a folder of frames.
        with progress_bar("fusing") as progress:
            places = run.place(output), decision and run.place(decision)
            result = fuse_files(images, *places, beta=maps, progress=progress, **options)
        run.save("fuse", result, {"images": sources, "beta": maps, **options})
    if as_json:
        print_json(
            {**result.summary(), **read_fields(read), "output": output, "decision": decision, **run_fields(run_dir)}
        )
        return
    print_read(read)
    _print_fusion(result)
    if beta is not None:
        print_fields({"β": f"read from {beta}; nothing was simulated"})
    print_fields({"wrote": ", ".join(map(str, filter(None, (output, decision))))})
    print_run(run_dir)


def _print_fusion(result: "Fusion") -> None:
    height, width = result.image.shape[:2]
    depth = f"{result.image.dtype} with white at {result.white:g}"
    print_fields({"fused": f"{len(result.sources)} images of {width}×{height} by {result.method}; {depth}"})
    if moved := [offset for offset in result.offsets if offset]:
        print_fields({"aligned": f"{len(moved)} to {result.sources[result.reference]}, by up to {max(moved):.1f} px"})
    if result.beta:
        print_beta(result.beta, "source")
    print_notes(result.notes)


def _fuse_batch(
    folders: list[Path],
    output: Path,
    decisions: Path | None,
    run_dir: Path | None,
    overwrite: bool,
    as_json: bool,
    options: dict[str, Any],
) -> int:
    """Print each scene as it ends, and return the exit status. A scene keeps all of its files and its run, or none."""
    from fusion.method import FusionError
    from spicesim.studies.batch import plan_batch
    from spicesim.studies.fuse_files import fuse_files

    scenes, skipped = plan_batch(folders, output, decisions)
    # A link among one scene's sources may lead to another scene's output.
    options["keep"] += [file for scene in scenes for file in scene.sources if file.is_symlink()]
    runs = [recording(run_dir and run_dir / scene.name, overwrite) for scene in scenes]  # Each checks its folder now.
    fused, failed, status = [], [], 0
    for scene, run in zip(scenes, runs, strict=True):
        try:
            with run:
                result = fuse_files(scene.sources, scene.output, scene.decision, **options)
                run.save("fuse", result, {"images": scene.sources, **options})
        except (InputError, FusionError, SimulationError, OSError, MemoryError) as error:
            failed.append({"scene": scene.name, "error": str(error) or "there is not enough memory"})
            status = max(status, 3 if isinstance(error, SimulationError | MemoryError) else 2)
            print("error: {scene}: {error}".format(**failed[-1]), file=sys.stderr)
            continue
        fused.append({"scene": scene.name, "output": scene.output, **result.summary()})
        fused[-1] |= run_fields(run_dir and run_dir / scene.name)
        if not as_json:
            remarks = [f"aligned by up to {max(result.offsets):.1f} px"] if any(result.offsets) else []
            if result.beta and result.beta.audit:
                remarks.append(f"audit {result.beta.audit.worst:.1e}")
            print("; ".join([f"{scene.output}: {len(result.sources)} images", *remarks, *result.notes]), flush=True)
    if as_json:
        print_json({"fused": fused, "failed": failed, "skipped": skipped})
    else:
        print(f"{len(fused)} fused, {len(failed)} failed")
        print_fields({"skipped": ", ".join(map(str, skipped))} if skipped else {})
        print_fields({"reports": str(run_dir / "*" / "report.html")} if run_dir and fused else {})
    return status
