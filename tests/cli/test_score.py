import csv
import json

import numpy as np
import pytest
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

import spicesim
from fusion.metrics import grey_levels
from spicesim.imaging.examples import examples_in
from spicesim.studies.scenes import two_planes

SCENE = two_planes(size=(48, 64), blur=2)
A, B, TRUTH = (grey_levels(image) for image in (*SCENE.frames, SCENE.truth))


def save(folder, images):
    for name, image in images.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / name)


def test_one_image_is_scored_whatever_its_depth(cli, tmp_path):
    save(tmp_path, {"a.png": SCENE.frames[0], "b.tif": B, "f.png": A.astype(np.uint16) * 257, "t.png": TRUTH})
    scores = json.loads(cli("score", "a.png", "b.tif", "f.png", "--truth", "t.png", "--border", 4, "--json").stdout)
    assert scores["psnr"] == pytest.approx(peak_signal_noise_ratio(TRUTH[4:-4, 4:-4], A[4:-4, 4:-4]))
    assert scores.pop("notes") == []
    assert scores.pop("conventions").keys() == scores.keys() >= {"q_abf", "mi"}
    assert scores == pytest.approx(spicesim.score([A, B], A, TRUTH, border=4), abs=2e-3)


def test_a_stack_in_one_file_is_scored_as_its_frames(cli, tmp_path):
    Image.fromarray(A).save(tmp_path / "stack.tif", save_all=True, append_images=[Image.fromarray(B)])
    save(tmp_path, {"f.png": TRUTH})
    scores = json.loads(cli("score", "stack.tif", "f.png", "--json").stdout)
    assert scores["q_abf"] == spicesim.score([A, B], TRUTH)["q_abf"]


def test_a_folder_gives_a_table_with_the_trivial_answers(cli, tmp_path):
    names = {"=1+1_A.png": A, "=1+1_B.png": B, "=1+1_GT.png": TRUTH, "b/2 - a.PNG": B, "b/2 - b.tif": A, "b/3_a.png": A}
    save(tmp_path / "pairs", names)
    text = cli("score", "pairs", "--method", "GFF, modal", "-o", "table.csv").stdout
    assert "mean of 2 examples" in text and "copy of B" in text and "3_a.png" in text
    with (tmp_path / "table.csv").open(encoding="utf-8") as file:
        rows = {(row["example"], row["method"]): row for row in csv.DictReader(file)}
    assert len(rows) == 3 * 6 and rows["b/2", "gff"]["psnr"] == ""
    assert float(rows["'=1+1", "copy of A"]["psnr"]) == pytest.approx(peak_signal_noise_ratio(TRUTH, A))
    q = [float(rows[example, "copy of A"]["q_abf"]) for example in ("'=1+1", "b/2", "mean")]
    assert q[2] == pytest.approx((q[0] + q[1]) / 2)


def test_a_folder_of_two_images_is_a_pair_unless_both_are_first_halves(tmp_path):
    save(tmp_path, dict.fromkeys(["head/ct.png", "head/mr.png", "head/gt.png", "x/01_A.png", "x/02_A.png"], A))
    (example,), notes = examples_in(tmp_path)
    assert (example.label, len(example.sources), example.truth.name) == ("head", 2, "gt.png")
    assert "01_A.png, 02_A.png" in notes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.png", "a.png"], "two or more sources"),
        (["a.png", "a.png", "small.png"], "differ in size"),
        (["a.png", "a.png", "missing.png"], "missing.png"),
        (["a.png", "a.png", "a.png", "--method", "gff"], "already fused"),
        (["a.png", "a.png", "a.png", "-o", "a.png"], "must end in .csv"),
        ([".", "--method", "nope"], "unknown method"),
    ],
)
def test_bad_input_is_named(cli, tmp_path, arguments, message):
    save(tmp_path, {"a.png": A, "small.png": A[1:]})
    assert message in cli("score", *arguments, status=2).stderr


def test_the_fused_image_is_one_frame(tmp_path):
    Image.fromarray(A).save(tmp_path / "two.tif", save_all=True, append_images=[Image.fromarray(B)])
    with pytest.raises(spicesim.InputError, match="holds 2 frames"):
        spicesim.score([A, B], tmp_path / "two.tif")


def test_dark_16_bit_images_are_scored_against_their_own_white(cli, tmp_path):
    dark = {name: image // 5 for name, image in {"1_A.png": A, "1_B.png": B, "1_GT.png": TRUTH}.items()}
    deep = {name: image.astype(np.uint16) * 257 + 1 for name, image in dark.items()}
    save(tmp_path / "set", deep)
    expected = pytest.approx(peak_signal_noise_ratio(dark["1_GT.png"], dark["1_A.png"]))
    one = "set/1_A.png", "set/1_B.png", "set/1_A.png", "--truth", "set/1_GT.png"
    scores, table = json.loads(cli("score", *one, "--json").stdout), ("set", "--method", "average")
    assert scores["psnr"] == expected
    assert "--white 16383" in scores["notes"][0] and "--white 16383" in cli("score", *table).stdout
    for arguments in one, table:
        assert "--white" not in cli("score", *arguments, "--white", 65535).stdout
    rows = spicesim.score_methods(tmp_path / "set", []).rows
    assert next(row["psnr"] for row in rows if row["method"] == "copy of A") == expected
    a, b, truth = deep.values()
    with pytest.warns(UserWarning, match="16383"):
        spicesim.score([a, b], a, truth)
    with pytest.raises(spicesim.InputError, match="white must be"):
        spicesim.score([a, b], a, white=0)
