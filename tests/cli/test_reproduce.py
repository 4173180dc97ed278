import csv
import json

import pytest
from in_process import command
from PIL import Image

from spicesim import InputError
from spicesim.studies.papers import ITEMS
from spicesim.studies.papers.phantom import phantom


def test_one_command_rebuilds_every_item(tmp_path):
    (data := tmp_path / "data").mkdir()
    for name, modality in (("<b>$x$_A", "spect"), ("<b>$x$_B", "t2")):
        Image.fromarray(phantom(modality, 45)[:31]).save(data / f"{name}.png")
    items = json.loads(command(tmp_path, "reproduce", "--data", data, "--out", "out", "--json"))["items"]
    assert list(items) == list(ITEMS)
    empty = [name for name, item in items.items() if not item["files"]]
    assert empty == ["liu-fig7", "liu-fig8", "liu-fig9", "liu-table2", "yield"]
    assert all("left out" in items[name]["notes"][-1] for name in empty)
    written = {path.name for path in (tmp_path / "out").iterdir()}
    assert written == {"findings.md", *(file[4:] for item in items.values() for file in item["files"])}

    page = (tmp_path / "out/findings.md").read_text(encoding="utf-8")
    assert "<b>" not in page and "different images" in page and "**no**" in page
    with (tmp_path / "out/table3.csv").open(encoding="utf-8") as file:
        first = next(csv.DictReader(file))
    assert (first["method"], first["printed_q_abf"]) == ("mpcnn", "0.7077") and 0 < float(first["q_abf"]) < 1


def test_named_items_run_on_the_built_in_examples(tmp_path):
    assert "does not hold" in command(tmp_path, "reproduce", "Fig.11", "liu_fig4")
    assert {path.name for path in (tmp_path / "results").iterdir()} == {"fig11.png", "fig11.csv", "liu-fig4.png"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fig2", "fig3"], "unknown item 'fig3'"),
        (["--data", "."], "needs --out"),
        (["--data", ".", "--out", "out"], "is inside"),
        (["--data", "missing", "--out", "out"], "not a folder"),
    ],
)
def test_bad_requests_write_nothing(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        command(tmp_path, "reproduce", *arguments)
    assert not list(tmp_path.iterdir())
