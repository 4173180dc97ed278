"""Run folders hold all that a run needs, appear whole or not at all, and replace nothing unasked."""

import json
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from in_process import command
from PIL import Image

import spicesim
from circuits.closed_form import beta_eq8, exact_memristance
from spicesim import InputError, load_design, load_run, save_run
from spicesim.studies.review import cell_waveforms, hardest_tile

pytestmark = pytest.mark.usefixtures("undrawn")
AMPERES = np.linspace(0, -20, 6)
EXAMPLES = Path(__file__).parents[2] / "examples"


def pair(shape=(24, 32), dtype=np.uint8):
    return list(np.random.default_rng(0).uniform(0, 250, (2, *shape)).astype(dtype))


def quick(folder, **options):
    return save_run(folder, spicesim.simulate_beta, AMPERES, engine="closed-form", **options)


def identical(run, **changes):
    return not any(gap.size for gap in run.gaps(run.rerun(**changes)))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_moved_folder_runs_without_its_model_files(tmp_path):
    (models := tmp_path / "my models").mkdir()
    shutil.copy(EXAMPLES / "memristor.sub", models / "inner.sub")
    (models / "outer é.lib").write_text(".include inner.sub\n")
    design = load_design("paper", {"device.model": "subckt", "device.file": models / "outer é.lib"})
    shutil.rmtree(models)
    first = save_run(tmp_path / "a", spicesim.simulate_beta, AMPERES, design).result
    run = load_run(shutil.move(tmp_path / "a", tmp_path / "b"))
    assert np.array_equal(run.rerun().beta, first.beta)
    assert not any(str(tmp_path).encode() in content for content in contents(run.path).values())


def test_a_sweep_keeps_the_model_files_of_its_grid(tmp_path):
    text = (EXAMPLES / "memristor.sub").read_text()
    files = [tmp_path / "a.sub", tmp_path / "b.sub"]
    for file, ohms in zip(files, ("20K", "19K"), strict=True):
        file.write_text(text.replace("Roff=20K", f"Roff={ohms}"))
    design = load_design("paper", {"device.model": "subckt", "device.file": files[0], "array.rows": 1})
    run = save_run(
        tmp_path / "run",
        spicesim.sweep,
        design.changed({"array.columns": 1, "simulation.tolerance": 0.1}),
        {"device.file": files},
        jobs=1,
    )
    for file in files:
        file.unlink()
    kept = [Path(file).read_text() for file in run.arguments()["grid"]["device.file"]]
    assert ["roff=20k" in kept[0], "roff=19k" in kept[1]] == [True, True]


@pytest.mark.parametrize(("shape", "dtype"), [((24, 32, 2), np.uint8), ((24, 32, 4), np.uint16), ((24, 32), float)])
def test_arrays_and_given_beta_are_kept_exactly(tmp_path, shape, dtype):
    beta = np.random.default_rng(1).random((2, 24, 32))
    run = save_run(tmp_path / "run", spicesim.fuse, pair(shape, dtype), beta=beta, align=False)
    assert np.array_equal(run.image, run.result.image)
    assert np.array_equal(run.rerun().image, run.result.image)
    assert (run.data, run.waveforms, run.decks) == (None, None, {})


def test_noise_and_variation_come_again(tmp_path):
    changes = {"array.rows": 4, "array.columns": 4, "variation.r_high": 0.05, "variation.read_noise": 0.01}
    changes["program.reset"] = False
    run = save_run(
        tmp_path / "run", spicesim.fuse, pair(), design=load_design("bench", changes | {"variation.seed": 5})
    )
    assert run.manifest.seed == 5
    assert identical(run)
    assert not identical(run, design=run.design.changed({"variation.seed": 6}))


def test_python_functions(tmp_path):
    mapped = save_run(tmp_path / "mapped", spicesim.fuse, pair(), mapping=lambda share: -5 - 9 * share)
    assert identical(mapped)
    own = save_run(tmp_path / "own", spicesim.fuse, pair(), stimulus=np.sqrt)
    with pytest.raises(InputError, match="Python stimulus"):
        own.rerun()
    assert identical(own, stimulus=np.sqrt)
    with pytest.raises(InputError, match=r"give spicesim\.fuse"):
        save_run(tmp_path / "result", own.result)


def test_a_controller_must_be_given_again_and_an_analogue_read_is_remembered(tmp_path):
    def halfway(board, aims):
        board.write(np.full_like(aims, -10.0))

    design = load_design("paper", {"adc.bits": 2, "array.rows": 1, "array.columns": 2})
    own = save_run(tmp_path / "own", spicesim.simulate_beta, [[-12.2, -20]], design, controller=halfway)
    with pytest.raises(InputError, match="Python controller"):
        own.rerun()
    assert identical(own, controller=halfway)
    analogue = save_run(tmp_path / "analogue", spicesim.simulate_beta, [-12.2], design, analogue=True)
    assert analogue.rerun().beta == pytest.approx(beta_eq8(-12.2 * 25e-6, design), abs=1e-4)


def test_large_stacks_are_shown_small_and_scored_on_their_centre(tmp_path, monkeypatch):
    monkeypatch.setattr("spicesim.studies.views.SCORED_PIXELS", 8 * 20 * 600)
    frames = list(np.random.default_rng(0).integers(0, 255, (8, 40, 1200), np.uint8))
    run = save_run(tmp_path / "run", spicesim.fuse, frames, "average", align=False)
    assert len(run.summary["views"]["whole"]) == 7
    assert Image.open(run.path / run.summary["views"]["whole"]["fused"]).width == 1100
    centre = np.s_[10:30, 300:900]
    assert run.summary["metrics"]["mi"] == spicesim.score([x[centre] for x in frames], run.image[centre])["mi"]


def test_waveforms_follow_eq_8():
    paper = load_design()
    found, _ = cell_waveforms(paper, -13.0)
    write, read = (found.isel(point=found["phase"] == name) for name in ("write", "read"))
    ohms = exact_memristance(-13.0 * write["time"].to_numpy(), paper)
    np.testing.assert_allclose(write["device_voltage"] / write["device_current"], ohms, rtol=3e-3)
    assert read["time"][-1].item() == pytest.approx(2e-6)
    assert read["beta"][-1].item() == pytest.approx(beta_eq8(-13.0 * 25e-6, paper), abs=1e-4)


def test_the_waveforms_of_a_column_that_is_cut_down_keep_its_wires():
    keys = {"array.topology": "1t1r", "array.rows": 100, "array.column_resistance": 2, "array.row_resistance": 3}
    found, _ = cell_waveforms(load_design("paper", keys | {"readout.r_network": 1e11}), -13.0)
    last = found.isel(point=-1)
    assert found.attrs["rows"] < 20
    ohms = (last["source_voltage"] - last["device_voltage"]) / last["source_current"]
    assert ohms.item() == pytest.approx(100 * (2 + 3) + 100 + 1, rel=1e-3)  # The wires, R1 and R14.


def test_the_hardest_tile_has_the_wire_drop_of_ohms_law():
    design = load_design("bench", {"array.rows": 4, "array.columns": 4, "pulse.dac_bits": None})
    currents = np.full((2, 8, 12), -50e-6)
    currents[1, 4:, 8:] = -150e-6
    tile = hardest_tile(design, spicesim.simulate_beta(currents, design), 1)
    assert tile.attrs == {"plane": 1, "top": 4, "left": 8}
    np.testing.assert_allclose(tile["wire_drop"][:, 0], 150e-6 * 2 * 0.5 * np.arange(1, 5), rtol=0.01)


def test_only_a_run_folder_is_replaced_and_only_when_asked(tmp_path, monkeypatch):
    (tmp_path / "run").mkdir()
    quick(tmp_path / "run")
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/run.json").write_text('{"mine": 1}')
    (tmp_path / "file").write_text("mine")
    before = contents(tmp_path)
    monkeypatch.chdir(tmp_path)
    for folder, overwrite, message in [
        ("run", False, "earlier run"),
        ("run/data", True, "never replaced"),
        ("photos", True, "run.json"),
        ("file", True, "is a file"),
        ("file/run", True, "cannot make"),
        (".", True, "working folder"),
    ]:
        with pytest.raises(InputError, match=message):  # The NaN would be refused, if the work began.
            save_run(folder, spicesim.simulate_beta, [np.nan], overwrite=overwrite)
    with pytest.raises(InputError, match="NaN"):
        save_run("run", spicesim.simulate_beta, [np.nan], overwrite=True)
    assert contents(tmp_path) == before

    (notes := tmp_path / "run/notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        quick("run", overwrite=True)
    notes.unlink()
    assert quick("run", overwrite=True, design=load_design("paper", {"variation.seed": 3})).manifest.seed == 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "photos", "run"]


@pytest.mark.parametrize("room", [100, 3000])
def test_a_full_disk_keeps_the_earlier_run(tmp_path, room):
    quick(tmp_path / "run")
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    for name in ("run", "new"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(InputError, match=f"not saved in .*{name}: File too large"):
                quick(tmp_path / name, overwrite=True)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == before
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_kill_leaves_nothing_that_looks_complete(tmp_path):
    script = """if True:
        import os, spicesim, spicesim.report.html
        spicesim.report.html.render = lambda run: ""
        os.fsync = lambda _: os.kill(os.getpid(), 9)
        spicesim.save_run("run", spicesim.simulate_beta, [-1.0], engine="closed-form")
    """
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    (scraps,) = tmp_path.iterdir()
    assert scraps.name.startswith(".partial")
    assert (scraps / "data/results.nc").exists()
    with pytest.raises(InputError, match="never finished"):
        load_run(scraps)
    assert quick(tmp_path / "run").kind == "beta"


def test_commands_save_runs_with_their_outputs_inside(cli, tmp_path):
    np.save(tmp_path / "i.npy", AMPERES)
    printed = command(tmp_path, "beta", "i.npy", "-o", "run/beta.npy", "--run-dir", "run", "--json")
    assert json.loads(printed)["report"] == "run/report.html"
    assert np.array_equal(np.load(tmp_path / "run/beta.npy"), load_run(tmp_path / "run").data["beta"])
    assert "--overwrite" in cli("check", "--run-dir", "run", status=2).stderr
    assert "needs the name" in cli("sweep", "-o", "new/data/x.csv", "--run-dir", "new", status=2).stderr
    (tmp_path / "i.npy").unlink()
    assert json.loads(command(tmp_path, "rerun", "run", "--json"))["identical"]


def test_a_batch_gets_a_folder_for_each_scene(cli, tmp_path):
    (tmp_path / "in").mkdir()
    for scene in "12":
        for name, image in zip("AB", pair(), strict=True):
            Image.fromarray(image).save(tmp_path / f"in/{scene}_{name}.png")
    cli("fuse", "in", "-o", "out", "--method", "average", "--run-dir", "runs")
    assert load_run(tmp_path / "runs/2").summary["sources"] == ["in/2_A.png", "in/2_B.png"]
    assert "fused, with no circuit" in (tmp_path / "runs/1/report.html").read_text()


def test_a_plain_fuse_draws_nothing(tmp_path):
    for name, image in zip("ab", pair(), strict=True):
        Image.fromarray(image).save(tmp_path / f"{name}.png")
    command = [sys.executable, "-X", "importtime", "-m", "spicesim", "fuse", "a.png", "b.png", "-o", "c.png"]
    imports = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert "cv2" in imports
    assert [name for name in ("matplotlib", "jinja2", "xarray", "schemdraw") if name in imports] == []
