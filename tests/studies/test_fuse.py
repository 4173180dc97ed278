"""`spicesim.fuse`, with β from ngspice."""

import tracemalloc

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

import spicesim
from fusion.metrics import psnr, q_abf
from fusion.stimuli import sml
from spicesim.errors import InputError
from spicesim.imaging.files import read_image
from spicesim.studies.scenes import staircase, two_planes


@pytest.fixture(scope="module")
def scene():
    return two_planes(size=(160, 200), blur=3)


@pytest.fixture(scope="module")
def plain(scene):
    return spicesim.fuse(scene.frames)


def test_beta_comes_from_ngspice_and_the_image_is_sharp(scene, plain):
    assert plain.beta.ngspice
    assert plain.beta.eq8.worst < 1e-5
    assert psnr(scene.truth, plain.image) > max(psnr(scene.truth, frame) for frame in scene.frames) + 7


def test_changing_the_device_changes_the_image(scene, plain):
    other = spicesim.load_design("paper", {"device.window": "none", "device.r_initial": 2000})
    assert np.mean(spicesim.fuse(scene.frames, design=other).image != plain.image) > 0.002


def test_a_device_too_slow_for_its_pulses_ruins_the_image(scene, plain):
    # Pulses sized for the paper's device leave this one's state, and so β, under the ADC's first step.
    slow = spicesim.load_design("paper", {"device.mobility": 1e-15, "adc.bits": 8})
    result = spicesim.fuse(scene.frames, design=slow, mapping=lambda _: plain.beta.currents)
    assert psnr(scene.truth, result.image) < psnr(scene.truth, plain.image) - 7


def rotated(path, frame):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(frame)).save(path, exif=exif)


FORMS = {
    "Été 8.PNG": lambda path, frame: Image.fromarray(frame).save(path),
    "16.png": lambda path, frame: path.write_bytes(imagecodecs.png_encode(frame * np.uint16(257))),
    "12.tif": lambda path, frame: tifffile.imwrite(path, np.rint(frame * (4095 / 255)).astype(np.uint16)),
    "16.tif": lambda path, frame: tifffile.imwrite(path, frame * np.uint16(257), compression="lzw"),
    "float.tif": lambda path, frame: tifffile.imwrite(path, frame / np.float32(255), photometric="rgb"),
    "double.tif": lambda path, frame: tifffile.imwrite(path, frame * 1.0, photometric="rgb"),
    "alpha.png": lambda path, frame: Image.fromarray(frame).convert("RGBA").save(path),
    "rotated.png": rotated,
}


@pytest.mark.parametrize(
    "forms",
    [*((form, form) for form in FORMS), ("Été 8.PNG", "12.tif"), ("12.tif", "16.png"), ("alpha.png", "float.tif")],
    ids="+".join,
)
def test_every_form_of_file_gives_the_same_currents_and_image(tmp_path, scene, plain, forms):
    paths = [tmp_path / f"{k} {form}" for k, form in enumerate(forms)]
    for path, form, frame in zip(paths, forms, scene.frames, strict=True):
        FORMS[form](path, frame)
    result = spicesim.fuse(paths)
    rounded = "12.tif" in forms
    assert np.abs(result.beta.currents / plain.beta.currents - 1).max() < (0.01 if rounded else 1e-4)
    white = 4095 if set(forms) == {"12.tif"} else result.white
    error = np.abs(result.image[..., :3] * (255 / white) - plain.image)
    assert np.quantile(error, 0.995 if rounded else 1) < 1
    assert result.image.dtype.itemsize == max(read_image(path).pixels.itemsize for path in paths)


def test_grey_and_colour_mix(scene, plain):
    result = spicesim.fuse([cv2.cvtColor(scene.frames[0], cv2.COLOR_RGB2GRAY), scene.frames[1]])
    assert result.image.shape == plain.image.shape
    assert psnr(scene.truth, result.image) > psnr(scene.truth, plain.image) - 0.5


def test_a_transparent_hole_never_wins(scene):
    near, far = (cv2.cvtColor(frame, cv2.COLOR_RGB2RGBA) for frame in scene.frames)
    far[20:50, 20:50], near[:5], far[:5] = 0, 0, 0
    image = spicesim.fuse([near, far]).image
    assert not image[:5, :, 3].any()
    assert image[5:, :, 3].min() == 255
    assert np.abs(1.0 * image - near)[27:43, 27:43].max() <= 1


def test_a_shifted_frame_is_aligned_or_reported(scene, plain):
    frames = [scene.frames[0], np.roll(scene.frames[1], (5, -8), axis=(0, 1))]
    inside = np.s_[16:-16, 16:-16]
    result = spicesim.fuse(frames)
    assert result.offsets == pytest.approx((0, np.hypot(5, 8)), abs=0.5)
    assert psnr(scene.truth[inside], result.image[inside]) > psnr(scene.truth[inside], plain.image[inside]) - 2
    assert psnr(scene.truth[inside], spicesim.fuse(frames, align=False).image[inside]) < 20
    assert spicesim.fuse(frames, "average").offsets == result.offsets
    assert "expect ghosts" in spicesim.fuse([frames[0], frames[1][::-1]]).notes[0]


def test_a_long_stack_is_not_held_in_memory(tmp_path, monkeypatch):
    scene = staircase("coffee", (200, 600), 6)
    frames = [np.tile(frame, (3, 1, 1)) for frame in scene.frames] * 5
    tifffile.imwrite(tmp_path / "stack.tif", np.array(frames) * np.uint16(257))
    design = spicesim.load_design("paper", {"focus.neurons": 10_000})
    monkeypatch.setattr("spicesim.imaging.frames.KEPT_BYTES", 0)
    spicesim.fuse(scene.frames, design=design)  # Modules that load on first use are not part of the count.
    tracemalloc.start()
    result = spicesim.fuse(tmp_path / "stack.tif", design=design, align=False, jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(result.sources) == 30
    assert peak < 0.6 * (tmp_path / "stack.tif").stat().st_size
    assert psnr(np.tile(scene.truth, (3, 1, 1)) * np.uint16(257), result.image, white=65535) > 38


def test_beta_from_elsewhere_at_either_size(scene, plain):
    assert np.array_equal(spicesim.fuse(scene.frames, beta=plain.beta.beta).image, plain.image)
    coarse = spicesim.load_design("paper", {"focus.neurons": 4000})
    for size in (160, 200), (54, 67):
        result = spicesim.fuse(scene.frames, design=coarse, beta=[np.zeros(size), np.ones(size)])
        assert result.beta is None
        assert np.array_equal(result.image, scene.frames[1])


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (500, 1, 3), (64, 64, 4)])
def test_tiny_and_flat_images(shape):
    flat = np.full(shape, 7, np.uint8)
    assert np.array_equal(spicesim.fuse([flat, flat]).image, flat)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"images": [np.ones((4, 5))]}, "from 2 to 500"),
        ({"images": [np.ones((4, 5)), np.ones((5, 4))]}, "image 1 is 5×4, image 2 is 4×5"),
        ({"beta": np.ones((4, 5))}, r"shape \(2, 4, 5\)"),
        ({"beta": np.full((2, 4, 5), np.nan)}, "NaN"),
        ({"beta": np.full((2, 4, 5), 9.9e37), "method": "modal"}, "beyond"),
        ({"beta": np.ones((2, 4, 5)), "method": "average"}, "does not use the circuit"),
        ({"mapping": lambda _: -1.0}, "mapping must return"),
        ({"images": np.ones((9, 9, 3))}, "in one list"),
        ({"white": 0}, "positive"),
        ({"images": [np.ones((4, 5), np.uint8)] * 2, "white": 4095}, "reach only 255"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        spicesim.fuse(**{"images": [np.ones((4, 5))] * 2, **options})


@pytest.mark.parametrize(("name", "target"), [("lytro", 0.7635), ("grey", 0.728), ("mfi-whu", 50.5)])
def test_public_sets(shared, name, target):
    scores = []
    for first in sorted((shared / "data" / name).glob("*_A.*")):
        pair = [read_image(str(first).replace("_A.", part)).pixels for part in ("_A.", "_B.")]
        image = spicesim.fuse(pair).image
        if name == "mfi-whu":
            truth = read_image(str(first).replace("_A.", "_GT.")).pixels
            scores.append(psnr(truth[16:-16, 16:-16], image[16:-16, 16:-16]))
        else:
            scores.append(q_abf(pair, image))
    assert np.mean(scores) >= target


def test_public_triples_are_sharp_throughout(shared):
    for number in range(1, 5):
        frames = [read_image(path).pixels for path in sorted((shared / "data/lytro-triple").glob(f"0{number}_*"))]
        *sources, fused = (
            sml(np.float32(image[..., 1])).reshape(13, 40, 13, 40).mean(axis=(1, 3)) + 4
            for image in (*frames, spicesim.fuse(frames).image)
        )
        assert (fused / np.max(sources, axis=0)).min() > 0.6


def test_the_public_stack_is_aligned_in_any_order_and_its_barcode_has_no_ghosts(shared):
    paths = sorted((shared / "data/pcb-stack").glob("*.jpg"))
    order = np.array([3, 6, 0, 5, 1, 4, 2])
    result = spicesim.fuse([paths[k] for k in order])
    assert order[result.reference] == 0
    assert np.all(np.diff(np.array(result.offsets)[order.argsort()]) > 3)
    # The barcode stands at the back, and the connector at the front.
    assert np.mean(order[result.decision[:380, 520:1150]] == 6) > 0.99
    assert np.mean(order[result.decision[1050:1350, 450:1050]] == 0) > 0.97


@pytest.mark.parametrize("top", [4095, 65535])
def test_a_dark_scene_in_floats_and_integers_keeps_its_brightness(scene, top):
    near, far = (frame / 255 / 5 for frame in scene.frames)
    result = spicesim.fuse([near.astype(np.float32), np.rint(far * top).astype(np.uint16)])
    assert result.white == 1
    assert psnr(scene.truth, np.rint(result.image * 5 * 255).clip(0, 255).astype(np.uint8)) > 35


def test_a_grey_source_among_colour_leaves_no_grey_patch(scene, plain):
    result = spicesim.fuse([scene.frames[0], cv2.cvtColor(scene.frames[1], cv2.COLOR_RGB2GRAY)])
    assert np.ptp(result.image, axis=2).mean() == pytest.approx(np.ptp(scene.truth, axis=2).mean(), rel=0.05)
    (note,) = result.notes
    assert "grey" in note and note.endswith("image 2")
    assert not plain.notes


def test_hardware_that_takes_no_part_is_said_to(scene):
    stuck = spicesim.load_design("paper", {"variation.stuck_high": 1})
    assert "decided nothing" in spicesim.fuse(scene.frames, design=stuck).notes[0]
    assert "runs no circuit" in spicesim.fuse(scene.frames, "gff", stuck).notes[0]
    assert "runs no circuit" in spicesim.fuse(scene.frames, "gff", engine="native").notes[0]
    assert not spicesim.fuse(scene.frames, "gff", spicesim.load_design("paper", {"focus.seam": 3})).notes
