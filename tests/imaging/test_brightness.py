"""White comes from the header; the methods' scale comes from the data."""

import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import spicesim
from fusion.metrics import grey_levels
from spicesim.imaging.files import read_image, write_image
from spicesim.imaging.frames import Frames
from spicesim.studies.fuse_files import fuse_files
from spicesim.studies.scenes import two_planes

SCENE = two_planes(size=(96, 128), blur=3)
A, B, TRUTH = (grey_levels(image) for image in (*SCENE.frames, SCENE.truth))
LIGHT = np.random.default_rng(3).uniform(0, 0.2, (24, 40))


def counts(image, white):
    return np.rint(image * (white / 255)).astype(np.uint16)


def png(path, pixels, significant=None):
    data, chunk = imagecodecs.png_encode(pixels), b"sBIT" + bytes([significant or 0])
    stated = struct.pack(">I", 1) + chunk + struct.pack(">I", zlib.crc32(chunk)) if significant else b""
    path.write_bytes(data[:33] + stated + data[33:])


def pgm(path, pixels, white, text=False):
    head = f"P{2 if text else 5}\n# made in 2024\n40 24\n{white}\n".encode()
    binary = pixels.astype(">u2" if white > 255 else "u1").tobytes()
    path.write_bytes(head + (" ".join(map(str, pixels.ravel())).encode() + b"\n" if text else binary))


def tagged(path, pixels, most):
    tifffile.imwrite(path, pixels, extratags=[(281, "H", 1, int(most), True)])


WRITERS = {
    "16-bit PNG": (65535, png),
    "16-bit TIFF": (65535, tifffile.imwrite),
    "sBIT, at the top": (4095, lambda path, pixels: png(path, pixels << 4 | pixels >> 8, 12)),
    "sBIT, at the bottom": (4095, lambda path, pixels: png(path, pixels, 12)),
    "MaxSampleValue": (16383, lambda path, pixels: tagged(path, pixels, 16383)),
    "MaxSampleValue of the brightest pixel": (65535, lambda path, pixels: tagged(path, pixels, pixels.max())),
    "MaxSampleValue that the data pass": (65535, lambda path, pixels: tagged(path, pixels, 255)),
    "12 packed bits": (4095, lambda path, pixels: tifffile.imwrite(path, pixels, bitspersample=12)),
    "4 packed bits": (15, lambda path, pixels: tifffile.imwrite(path, np.uint8(pixels), bitspersample=4)),
    "JPEG 2000": (4095, lambda path, pixels: path.write_bytes(imagecodecs.jpeg2k_encode(pixels, bitspersample=12))),
    "AVIF": (1023, lambda path, pixels: path.write_bytes(imagecodecs.avif_encode(pixels, 100, bitspersample=10))),
    "OME": (4095, lambda path, pixels: tifffile.imwrite(path, pixels, ome=True, metadata={"SignificantBits": 12})),
    **{
        f"PGM of {white}, text: {text}": (white, lambda path, pixels, how=(white, text): pgm(path, pixels, *how))
        for white in (100, 1000, 4095, 65535)
        for text in (False, True)
    },
}


@pytest.mark.parametrize("form", WRITERS)
def test_a_dark_picture_stays_as_dark_as_its_header_says(tmp_path, form):
    white, write = WRITERS[form]
    pixels = np.rint(LIGHT * white).astype(np.uint16)
    write(tmp_path / "source", pixels)
    picture = read_image(tmp_path / "source")
    for name in "out.png", "out.tif":
        write_image(tmp_path / name, picture)
        again = read_image(tmp_path / name)
        assert again.pixels / again.white == pytest.approx(pixels / white, abs=0.004)
    shown = imagecodecs.imread(tmp_path / "out.png")
    assert shown / np.iinfo(shown.dtype).max == pytest.approx(pixels / white, abs=0.004)


@pytest.mark.parametrize("method", ["focus", "average"])
def test_a_dark_16_bit_pair_keeps_its_brightness_in_a_jpeg(tmp_path, method):
    for name, image in {"a.png": A, "b.png": B}.items():
        png(tmp_path / name, counts(image, 16383))
    result = fuse_files([tmp_path / "a.png", tmp_path / "b.png"], tmp_path / "out.jpg", method=method)
    assert np.mean(Image.open(tmp_path / "out.jpg")) == pytest.approx(TRUTH.mean() / 4, abs=1)
    assert "--white 16383" in result.notes[0]


def test_8_bit_images_take_a_lower_white(tmp_path):
    for name, image in {"a.png": A, "b.png": B}.items():
        png(tmp_path / name, image)
    for name, expected in {"out.png": np.minimum(TRUTH * 2.55, 255), "out.tif": TRUTH}.items():
        fuse_files([tmp_path / "a.png", tmp_path / "b.png"], tmp_path / name, white=100)
        assert np.abs(1.0 * imagecodecs.imread(tmp_path / name) - expected).mean() < 3


@pytest.mark.parametrize("method", ["focus", "gff", "modal"])
def test_12_bit_data_in_16_bits_fuse_as_8_bit_data_do(method):
    deep = spicesim.fuse([counts(A, 4095), counts(B, 4095)], method)
    assert deep.white == 65535
    assert np.abs(deep.image * (255 / 4095) - spicesim.fuse([A, B], method).image).mean() < 0.5


def test_only_the_same_scene_from_elsewhere_overrules_a_header(tmp_path):
    def gain(first, second):
        tifffile.imwrite(tmp_path / "second.tif", second)
        frames = Frames([tmp_path / first, tmp_path / "second.tif"], None, 1)
        return frames[1].mean() / frames.white / (second.mean() / 65535)

    png(tmp_path / "8.png", A)
    tifffile.imwrite(tmp_path / "16.tif", counts(A, 65000))
    assert gain("8.png", counts(B, 4095)) == pytest.approx(16, rel=0.01)
    assert gain("8.png", counts(B[::-1, ::-1], 4095)) == pytest.approx(1)
    assert gain("16.tif", counts(B, 16383)) == pytest.approx(1)


def test_plain_integer_arrays_are_scored_as_8_bits():
    assert spicesim.score([A.astype(int), B.astype(int)], A.astype(int), TRUTH) == spicesim.score([A, B], A, TRUTH)


def test_psnr_and_ssim_are_against_white_and_edges_against_the_span():
    a, b, truth = (counts(image, 4095) for image in (A, B, TRUTH))
    with pytest.warns(UserWarning, match="--white 4095"):
        scores = spicesim.score([a, b], a, truth)
    window = {"data_range": 65535, "gaussian_weights": True, "use_sample_covariance": False}
    assert scores["psnr"] == pytest.approx(peak_signal_noise_ratio(truth, a))
    assert scores["ssim"] == pytest.approx(structural_similarity(truth, a, **window))
    assert scores["q_abf"] == pytest.approx(spicesim.score([A, B], A)["q_abf"])


def profile(primaries, gamma):
    return imagecodecs.cms_profile("rgb", whitepoint=[0.3127, 0.329, 1], primaries=primaries, gamma=gamma)


def test_colours_are_brought_into_the_first_profile(tmp_path):
    red, green, blue = [0.64, 0.33, 1], [0.3, 0.6, 1], [0.15, 0.06, 1]
    # The second file holds the same light, but with no gamma, and with red and blue swapped.
    linear = np.rint((SCENE.truth / 255) ** 2.2 * 65535).astype(np.uint16)[..., ::-1]
    tifffile.imwrite(tmp_path / "a.tif", SCENE.truth, iccprofile=profile(red + green + blue, 2.2))
    tifffile.imwrite(tmp_path / "b.tif", linear, iccprofile=profile(blue + green + red, 1.0))
    frames = Frames([tmp_path], None, 1)
    assert np.abs(frames[1] / 257 - SCENE.truth).mean() < 0.5
