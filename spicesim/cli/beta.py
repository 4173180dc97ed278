"""`spicesim beta`."""

from pathlib import Path
from typing import Annotated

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
    UnitOption,
    chosen_design,
    recording,
)
from spicesim.cli.output import (
    print_beta,
    print_fields,
    print_json,
    print_read,
    print_run,
    progress_bar,
    read_fields,
    run_fields,
)


def beta(
    currents: Annotated[Path, typer.Argument(help="Write currents, in amperes unless stated: .npy, .csv or .nc.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The map of β: .npy, .csv or .nc.")],
    columns: ColumnsOption = None,
    units: UnitOption = None,
    design: DesignOption = "paper",
    settings: SetOption = None,
    engine: EngineOption = "auto",
    jobs: JobsOption = None,
    run_dir: RunDirOption = None,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Turn a map of currents into the map of β that the circuit gives."""
    from spicesim.solvers.ngspice import warm_up

    if engine != "closed-form":
        warm_up()
    from spicesim.engines import simulate_beta
    from spicesim.io.atomic import check_output
    from spicesim.io.maps import check_map_output, map_reading, write_map

    chosen = chosen_design(design, settings)
    check_output(output, [currents, Path(design), *chosen.model_files()])
    read = map_reading(currents, "currents", columns, units or ())
    check_map_output(output, read.values.ndim)
    with recording(run_dir, overwrite) as run:
        place = run.place(output)
        with progress_bar() as progress:
            result = simulate_beta(read.values, chosen, engine=engine, jobs=jobs, progress=progress)
        write_map(place, result.beta, "beta", {"engine": result.engine, "design": chosen.to_toml()})
        run.save("beta", result, {"design": chosen, "engine": engine, "jobs": jobs})
    if as_json:
        print_json({**result.summary(), **read_fields(read), "output": output, **run_fields(run_dir)})
    else:
        print_read(read)
        print_beta(result)
        print_fields({"wrote": str(output)})
        print_run(run_dir)
