"""The list of commands. Each is the function of its own name in the module of that name."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import spicesim

COMMANDS = [
    "fuse",
    "demo",
    "beta",
    "netlist",
    "check",
    "probe",
    "size",
    "sweep",
    "report",
    "rerun",
    "score",
    "reproduce",
    "devices",
    "fit",
    "doctor",
]


class _Commands(Mapping[str, Any]):
    """A command is imported, and its options are built, only when it is asked for."""

    def __getitem__(self, name: str) -> Any:
        if name not in COMMANDS:
            raise KeyError(name)
        alone = typer.Typer(add_completion=False, rich_markup_mode=None)
        alone.command()(getattr(import_module(f"spicesim.cli.{name}"), name))
        return typer.main.get_command(alone)

    def __iter__(self) -> Iterator[str]:
        return iter(COMMANDS)

    def __len__(self) -> int:
        return len(COMMANDS)


class _Group(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        settings["commands"] = _Commands()
        super().__init__(**settings)


app = typer.Typer(
    cls=_Group, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _version(asked: bool) -> None:
    if asked:
        print(f"spicesim {spicesim.__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Simulate a memristor crossbar in ngspice, and fuse images with the β that it gives.

    Exit status: 0 done, 1 a check failed, 2 bad input, 3 a simulation failed.
    """
