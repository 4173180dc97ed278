"""Only a file that the user named, or that spicesim wrote, is replaced; and a refused run writes nothing."""

from contextlib import nullcontext

import numpy as np
import pytest
from in_process import command
from PIL import Image

from spicesim import InputError
from spicesim.io.atomic import Outputs, replacing
from spicesim.io.journal import Journal


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def inputs(tmp_path):
    (tmp_path / "in").mkdir()
    for n, name in enumerate(("1_A", "1_B", "2_A", "2_B")):
        Image.fromarray(np.random.default_rng(n).integers(0, 255, (24, 32), np.uint8)).save(tmp_path / f"in/{name}.png")
    time = np.linspace(0, 1, 40)
    np.savetxt(
        tmp_path / "iv.csv",
        np.c_[time, np.sin(6 * time), np.sin(6 * time) / np.sqrt(2e7 + 1e7 * np.cos(6 * time))],
        delimiter=",",
    )
    (tmp_path / "i.csv").write_text("-12.2\n")


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize(
    ("line", "mine"),
    [
        ("demo -o .", "near.png"),
        ("demo --engine closed-form", "spicesim-demo/decision.png"),
        ("fit iv.csv -o chip.toml", "chip.png"),
        ("reproduce -o .", "findings.md"),
        ("reproduce fig11 -o .", "fig11.csv"),
    ],
)
def test_a_file_that_was_not_named_is_kept(tmp_path, line, mine):
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{mine} would be replaced"):
        command(tmp_path, *line.split())
    assert contents(tmp_path) == before


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize(
    ("line", "ours"),
    [
        ("demo --engine closed-form", "spicesim-demo/fused.png"),
        ("fit iv.csv -o chip.toml --model hp", "chip.png"),
        ("fuse in -o out --method average", "out/2.png"),
    ],
)
def test_our_own_files_are_replaced_until_they_are_edited(cli, tmp_path, monkeypatch, line, ours):
    monkeypatch.setattr("spicesim.report.html.render", lambda run: "")
    command(tmp_path, *line.split())
    command(tmp_path, *line.split())
    (tmp_path / ours).write_text("retouched")
    cli(*line.split(), status=2)
    assert (tmp_path / ours).read_text() == "retouched"


@pytest.mark.usefixtures("inputs")
def test_a_batch_passes_over_a_scene_whose_name_is_taken(cli, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/1.png").write_text("mine")
    done = cli("fuse", "in", "-o", "out", "--decision", "out", "--engine", "closed-form", status=2)
    assert "out/1.png would be replaced" in done.stderr
    found = contents(tmp_path / "out")
    assert (sorted(found), found["1.png"]) == (["1.png", "2.png", "2_decision.png"], b"mine")


def test_results_from_another_machine_are_known_by_their_findings(tmp_path):
    (tmp_path / "findings.md").write_text("`spicesim reproduce` wrote this page.\n\n[fig11.csv](fig11.csv).")
    (tmp_path / "fig11.csv").write_text("old")
    command(tmp_path, "reproduce", "fig11", "-o", ".")
    assert (tmp_path / "fig11.csv").read_text() != "old"


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize(
    ("line", "taken"),
    [
        ("beta i.csv -o old.csv --engine closed-form --run-dir run", "run"),
        ("fuse in/1_A.png in/1_B.png -o new/f.png --decision old.csv --engine closed-form --run-dir run", "run"),
        ("fuse in -o out --method average --run-dir run", "run/1"),
    ],
)
def test_a_run_that_loses_its_folder_to_another_writes_nothing(tmp_path, monkeypatch, line, taken):
    def other_run_finishes_first(run):
        (tmp_path / taken).mkdir(exist_ok=True)
        (tmp_path / taken / "run.json").write_text("{}")
        return ""

    (tmp_path / "old.csv").write_text("the other run's")
    monkeypatch.setattr("spicesim.report.html.render", other_run_finishes_first)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="earlier run") if taken == "run" else nullcontext():
        command(tmp_path, *line.split(), status=2)  # A batch reports the scene, and goes on.
    changed = {name for name, _ in contents(tmp_path).items() ^ before.items() if not name.startswith("run")}
    assert changed <= {"out", "out/2.png"}  # The batch's other scene.


def test_outputs_appear_together_or_not_at_all(tmp_path):
    first, second = tmp_path / "a/first.txt", tmp_path / "second.txt"
    with pytest.raises(InputError, match=r"second\.txt would be replaced"), Outputs(first):
        for path in (first, second):
            with replacing(path) as scratch:
                scratch.write_text("ours")
        second.write_text("saved meanwhile")
    assert contents(tmp_path) == {"second.txt": b"saved meanwhile"}


def test_a_journal_that_was_kept_outlives_a_plain_sweep(tmp_path, caplog):
    sweep = ["sweep", "--set", "array.rows=1", "--set", "array.columns=1", "--jobs", 1, "--audits", 1]
    command(tmp_path, *sweep, "--journal", ".")
    (journal,) = tmp_path.iterdir()
    command(tmp_path, *sweep)
    assert "resuming" in caplog.text
    assert journal.exists()


def test_a_journal_is_not_written_through_a_link(tmp_path):
    (mine := tmp_path / "mine.txt").write_text("mine")
    (link := tmp_path / "sweep.journal").symlink_to(mine)
    with pytest.raises(InputError, match="cannot keep a journal"):
        Journal(link)
