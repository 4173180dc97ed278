"""A run folder from someone else is only data, even if its digests have been made to agree."""

import hashlib
import json
import shutil
import socket
from pathlib import Path

import h5py
import numpy as np
import pytest
from in_process import command

from spicesim import InputError, load_run


def forge(folder, name, change):
    """Rewrite one file of a folder, and its digest too."""
    path = folder / name
    if name.endswith(".json"):
        change(document := json.loads(path.read_text()))
        path.write_text(json.dumps(document))
    else:
        change(path)
    manifest = json.loads((folder / "run.json").read_text())
    manifest["files"][name] = hashlib.sha256(path.read_bytes()).hexdigest()
    (folder / "run.json").write_text(json.dumps(manifest))
    return folder


@pytest.fixture
def private(tmp_path):
    """A model file that works, outside any run folder."""
    (folder := tmp_path / "private").mkdir()
    return shutil.copy(Path(__file__).parents[2] / "examples/memristor.sub", folder / "mine.sub")


def test_it_cannot_choose_a_host(cli, stored):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = "tcp://{}:{}".format(*listener.getsockname())
        folder = forge(stored("sweep"), "study.json", lambda study: study["options"].update(scheduler=address))
        assert "options.scheduler: a sweep run has no such key" in cli("rerun", folder, status=2).stderr
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("kind", "part", "keys"),
    [
        ("sweep", "options", {"journal": "elsewhere"}),
        ("sweep", "inputs", {"journal": "design.toml"}),
        ("sweep", "options", {"trials": "many"}),
        ("sweep", "inputs", {"images": [""]}),
        ("beta", "options", {"colour": "red"}),
        ("beta", "options", {"engine": 5}),
        ("check", "options", {"design": "../mine.toml"}),
        ("fuse", "options", {"beta": "../mine.npy"}),
        ("fuse", "options", {"images": ["../a.png", "../b.png"]}),
        ("fuse", "inputs", {"images": ["inputs/../../a.png"]}),
    ],
)
def test_options_are_held_to_a_schema(stored, tmp_path, monkeypatch, kind, part, keys):
    monkeypatch.chdir(tmp_path)
    folder = forge(stored(kind), "study.json", lambda study: study[part].update(keys))
    with pytest.raises(InputError, match=rf"study\.json: {part}\.{next(iter(keys))}"):
        load_run(folder).rerun()
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize(
    "options",
    [
        lambda file: {"grid": {"device.model": ["subckt"], "device.file": [file]}},
        lambda file: {"corners": {"a": {"device.model": "subckt", " Device.File": file}}},
        lambda file: {"corners": {"a": {"device": {"model": "subckt", "file": file}}}},
        lambda file: {"grid": {"device": [{"model": "subckt", "file": file}]}},
    ],
)
def test_a_sweep_cannot_name_a_model_outside(stored, private, options):
    folder = forge(stored("sweep"), "study.json", lambda study: study["options"].update(options(str(private))))
    with pytest.raises(InputError, match=r"lies outside|not one of its files"):
        load_run(folder).rerun()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("design.toml", '[device]\nmodel = "subckt"\nfile = "{}"'),
        ("design.toml", '[device]\nmodel = "subckt"\nfile = "../private/mine.sub"'),
        ("design.toml", '[device]\nmodel = "subckt"\nfile = "door/mine.sub"'),
        ("design.toml", '[amplifier]\nfile = "{}"'),
        ("models/1/memristor.sub", '.include "{}"'),
        ("models/1/memristor.sub", r".lib ..\..\..\private\mine.sub"),
    ],
)
def test_a_design_cannot_read_outside(stored, private, name, text):
    (folder := stored("beta")).joinpath("door").symlink_to(private.parent)
    forge(folder, name, lambda path: path.write_text(text.format(private)))
    with pytest.raises(InputError, match="lies outside"):
        load_run(folder)


@pytest.mark.parametrize("name", ["run.json", "design.toml", "data", "decks/audit.cir", "inputs/source-001.png"])
def test_links_are_not_followed_out(stored, tmp_path, name):
    folder = stored("fuse")
    (folder / name).symlink_to(shutil.move(folder / name, tmp_path / "moved"))
    with pytest.raises(InputError, match="link to a place outside"):
        load_run(folder).arguments()


def test_the_summary_cannot_name_an_image_outside(stored, tmp_path):
    shutil.copy((folder := stored("fuse")) / "data/fused.png", tmp_path / "mine.png")
    run = load_run(forge(folder, "summary.json", lambda summary: summary.update(image="../mine.png")))
    with pytest.raises(InputError, match="not one of its files"):
        assert run.image is None


@pytest.mark.parametrize("way", ["link", "storage"])
def test_netcdf_cannot_take_data_from_outside(stored, tmp_path, way):
    np.arange(4.0).tofile(mine := tmp_path / "mine.bin")

    def point_out(path):
        with h5py.File(path, "r+") as file:
            if way == "link":
                file["more"] = h5py.ExternalLink(mine, "/")
            else:
                file.create_dataset("more", (4,), float, external=[(str(mine), 0, 32)])

    with pytest.raises(InputError, match="takes data from another file"):
        load_run(forge(stored("beta"), "data/results.nc", point_out))


@pytest.mark.parametrize(("verb", "name"), [("rerun", "study.json"), ("report", "summary.json")])
def test_nonsense_gets_a_message(tmp_path, stored, verb, name):
    with pytest.raises(InputError, match="is damaged"):
        command(tmp_path, verb, forge(stored("check"), name, dict.clear))


def test_a_report_replaces_only_a_report(stored, tmp_path):
    run = load_run(stored("sweep"))
    (mine := tmp_path / "mine.html").write_text("<p>My notes")
    shutil.copy(mine, page := run.path / "report.html")
    with pytest.raises(InputError, match="not spicesim's report"):
        run.report()
    page.unlink()
    page.symlink_to(mine)
    assert run.report() == run.report() == page
    assert (mine.read_text(), page.is_symlink()) == ("<p>My notes", False)
