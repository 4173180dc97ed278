"""The `fuse` and `demo` commands."""

import json

import numpy as np
import pytest
from PIL import Image, ImageCms

from fusion.metrics import psnr
from spicesim.studies.scenes import two_planes


@pytest.fixture
def scene(tmp_path):
    scene = two_planes(size=(120, 160), blur=3)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    (tmp_path / "in").mkdir()
    for name, frame in zip("AB", scene.frames, strict=True):
        Image.fromarray(frame).save(tmp_path / f"in/1_{name}.png", icc_profile=profile)
    return scene


def test_fuse_writes_the_image_and_decision_with_the_evidence(cli, tmp_path, scene):
    done = cli("fuse", "in/1_A.png", "in/1_B.png", "-o", "out é.TIF", "--decision", "won.png", "--json")
    assert json.loads(done.stdout)["beta"]["eq8"]["worst"] < 1e-5
    with Image.open(tmp_path / "out é.TIF") as image, Image.open(tmp_path / "won.png") as decision:
        assert psnr(scene.truth, np.asarray(image)) > 36
        assert image.info["icc_profile"]
        assert (decision.getpixel((108, 84)), decision.getpixel((30, 30))) == (0, 255)


def test_beta_from_a_file(cli, tmp_path, scene):
    np.savetxt(tmp_path / "beta.csv", np.repeat([0.9, 0.1], 120 * 160).reshape(240, 160), delimiter=",")
    printed = cli("fuse", "in", "-o", "out.png", "--beta", "beta.csv").stdout
    assert "beta.csv: 240×160 values" in printed and "nothing was simulated" in printed
    assert "among the frames" not in printed
    with Image.open(tmp_path / "out.png") as image:
        assert np.array_equal(image, scene.frames[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in/1_A.png in/1_B.png -o in/../in/1_B.png", "also an input"),
        ("in -o out.png --decision in/1_A.png", "also an input"),
        ("in -o in", "holds sources"),
        ("in/1_A.png missing.png -o out.png", "missing.png"),
        ("in/1_A.png in/1_B.png -o out.xyz", ".png"),
        ("in -o out.png --method average --decision won.png", "no decision map"),
    ],
)
def test_bad_input_changes_nothing(cli, tmp_path, scene, arguments, message):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    before = files()
    assert message in cli("fuse", *arguments.split(), status=2).stderr
    assert files() == before


def test_one_bad_pair_does_not_stop_a_batch(cli, tmp_path, scene):
    whole = (tmp_path / "in/1_A.png").read_bytes()
    for name, data in {"0_A": whole, "0_B": whole[:900], "2_A": whole}.items():
        (tmp_path / f"in/{name}.png").write_bytes(data)
    report = json.loads(cli("fuse", "in", "-o", "out", "--json", status=2).stdout)
    assert [failure["scene"] for failure in report["failed"]] == ["0", "2"]
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["1.png"]


def test_demo(cli, tmp_path):
    report = json.loads(cli("demo", "--json").stdout)
    assert report["beta"]["ngspice"]
    truth, fused = (np.asarray(Image.open(tmp_path / f"spicesim-demo/{name}.png")) for name in ("truth", "fused"))
    assert report["psnr"]["fused"] == psnr(truth, fused) > report["psnr"]["average"] + 10


def test_a_result_left_among_the_frames_gets_a_note(cli, scene):
    assert "as a frame" in cli("fuse", "in", "-o", "sharp.png", "--decision", "in/map.png", status=2).stderr
    assert "among the frames" in cli("fuse", "in", "-o", "in/sharp.png", "--method", "average").stdout
