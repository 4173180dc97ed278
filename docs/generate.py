"""Writes the two reference pages from the code. Run: python docs/generate.py"""

import inspect
import typing
from pathlib import Path

import spicesim
from circuits.parts.memristors import DEVICES
from spicesim.cli import app
from spicesim.design import FORMAT, MAX_BYTES, PRESETS, Design
from spicesim.report.text import listed

NOTICE = "<!-- Written by docs/generate.py from the code; edit that. -->"

DESIGN_FILE = f"""# Design files

{NOTICE}

A design file is TOML, and states only what differs from the preset `paper`. `--design` takes a file or a preset
({", ".join(f"`{name}`" for name in PRESETS)}), and each `--set section.key=value` changes one key;
the value `default` restores it.

```toml
[device]
r_high = "16k"

[array]
topology = "1t1r"
wire_resistance = 0.5
```

Values are in SI units, as numbers or as quoted text with a SPICE suffix (`f p n u m k meg g t`) and perhaps a unit.
`1M` and `4k7` are refused, since SPICE and people read them differently. Letter case does not matter in keys and
choices. A `file` is relative to the design file. A file may begin with `format = {FORMAT}`,
as those that spicesim writes do, and may hold {MAX_BYTES / 1e6:g} MB.
"""

COMMANDS = f"""# Commands and API

{NOTICE}

`spicesim COMMAND --help` says what a command does, and lists its options. With `--json`, a command prints
one object and nothing else. The exit status is 0 for success, 1 for a failed check, 2 for bad input
and 3 for a failed simulation.
"""


def cell(text: object) -> str:
    return " ".join(str(text).split()).replace("|", "\\|")


def keys(title: str, section: type, seen: set[str]) -> str:
    """A row that has been `seen` in an earlier table is only named."""
    rows, repeated = [], []
    for name, field in section.model_fields.items():
        if name == "model" or (name == "dialect" and "verilog-a" in title):
            continue
        default = field.get_default(call_default_factory=True)
        shown = "required" if field.is_required() else "" if default in (None, {}) else default
        shown = f"{shown:g}" if isinstance(shown, float) else str(shown).lower() if isinstance(shown, bool) else shown
        choices = typing.get_args(field.annotation) if typing.get_origin(field.annotation) is typing.Literal else ()
        options = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if len(choices) > 1 else ""
        if (row := f"| `{name}` | {shown} | {cell(field.description)}{options} |\n") in seen:
            repeated.append(f"`{name}`")
        else:
            rows.append(row)
    seen.update(rows)
    also = f"\nAs above: {', '.join(repeated)}.\n" * bool(repeated)
    about = inspect.getdoc(section).replace("*", "·")
    return f"\n## {title}\n\n{about}\n\n| Key | Default | Meaning |\n|---|---|---|\n{''.join(rows)}{also}"


def design_file() -> str:
    sections = {f'`[device]` with `model = "{name}"`': device for name, device in DEVICES.items()}
    sections |= {f"`[{name}]`": field.annotation for name, field in Design.model_fields.items() if name != "device"}
    seen = set()
    return DESIGN_FILE + "".join(keys(title, section, seen) for title, section in sections.items())


def commands() -> str:
    text = f"{COMMANDS}\nThe commands are {listed([f'`{name}`' for name in app.COMMANDS])}.\n"
    text += "\n## Python\n\nEach name is in `spicesim`, and `help()` gives its units, shapes and options.\n\n"
    text += "| Name | What it is |\n|---|---|\n"
    for name in spicesim.__all__:
        thing = getattr(spicesim, name)
        if inspect.isfunction(thing):
            parameters = inspect.signature(thing).parameters.values()
            leading = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
            name = f"{name}({', '.join(leading + ['…'] * (len(leading) < len(parameters)))})"
        text += f"| `{name}` | {cell(inspect.getdoc(thing).split(chr(10) * 2)[0])} |\n"
    return text


PAGES = {"design-file.md": design_file, "commands.md": commands}

if __name__ == "__main__":
    for page, write in PAGES.items():
        Path(__file__).with_name(page).write_text(write(), encoding="utf-8")
