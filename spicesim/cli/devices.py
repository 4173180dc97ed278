"""`spicesim devices`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from spicesim.cli.options import DesignOption, JsonOption, SetOption, chosen_design
from spicesim.cli.output import print_fields, print_json


def devices(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Plot the design's device in this file: .png, .svg or .pdf."),
    ] = None,
    volts: Annotated[
        str | None, typer.Option(help="The plot's amplitude; one that moves the device by default.")
    ] = None,
    frequency: Annotated[
        str | None, typer.Option(help="The plot's lowest frequency, Hz; one that opens the loop by default.")
    ] = None,
    design: DesignOption = "paper",
    settings: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the device models, and plot the I–V loops and pulse response of the design's device."""
    import textwrap

    from circuits.parts.memristors import DEVICES, BuiltIn
    from circuits.quantities import engineering, parse_quantity
    from spicesim.engines.parts import resistances
    from spicesim.errors import InputError

    def described(name: str, values: dict[str, float]) -> dict[str, Any]:
        return {"model": name, "about": DEVICES[name].about(), "parameters": values}

    if not output and (volts or frequency):
        raise InputError("--volts and --frequency are for the plot; name it with --output")
    chosen = chosen_design(design, settings)
    models = [
        described(name, model().values() if issubclass(model, BuiltIn) else {}) for name, model in DEVICES.items()
    ]
    own = described(chosen.device.model_dump()["model"], chosen.device.values())
    found: dict[str, Any] = {"models": models, "device": own}
    try:
        found["resistance"] = (ohms := resistances(chosen.device))._asdict()
        fields = {"resistance": ", ".join(f"{name} {engineering(x, 'Ω')}" for name, x in ohms._asdict().items())}
    except InputError as error:  # The list of its parameters is still of use.
        found["resistance"], fields = None, {"resistance": str(error)}
    if output:
        from spicesim.io.atomic import check_output
        from spicesim.report.device import draw_response
        from spicesim.report.names import FIGURES, check_suffix
        from spicesim.studies.devices import device_response

        check_output(output, [Path(design)])
        check_suffix(output, "a figure", FIGURES)
        amplitude, hertz = (parse_quantity(text) if text else None for text in (volts, frequency))
        response = device_response(chosen, volts=amplitude, frequency=hertz)
        draw_response(response, output)
        found |= {"response": response.summary(), "output": output}
        fields["wrote"] = str(output)
    if as_json:
        print_json(found)
        return
    for label, entry in [*((entry["model"], entry) for entry in models if not output), ("this design", own)]:
        print_fields({label: entry["model"] if entry is own else entry["about"]})
        for line in textwrap.wrap(" ".join(f"{name}={x:g}" for name, x in entry["parameters"].items()), 100):
            print_fields({"": line})
    print_fields(fields)
