"""The whole `spicesim fuse` command, simulation included, beside enfuse on the same uncompressed TIFFs.

    python benchmarks/fuse_speed.py [--quick]

Start-up counts for both. Nothing is cached between runs but Python's bytecode and the files themselves.
`--quick` leaves out the sizes over 12 MP and the stack of 30 frames of 24 MP, which needs 2.2 GB of disk.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import SPICESIM, command, table

from fusion.metrics import psnr
from spicesim.imaging.files import read_image, write_image
from spicesim.imaging.picture import Picture
from spicesim.studies.scenes import staircase, two_planes

ENFUSE = ["enfuse", "--exposure-weight=0", "--saturation-weight=0", "--contrast-weight=1", "--hard-mask"]
SIZES = [(866, 1155), (1500, 2000), (3000, 4000), (4000, 6000), (6124, 8165)]


def tiled(image, size):
    """Repeats of a scene keep detail at the scale of a pixel, and many boundaries, at any size."""
    rows, columns = (np.arange(new) % old for new, old in zip(size, image.shape, strict=False))
    return image[rows][:, columns]


def save(folder, frames, size):
    paths = [folder / f"{number}.tif" for number in range(len(frames))]
    for path, frame in zip(paths, frames, strict=True):
        write_image(path, Picture(tiled(frame, size)))
    return paths


def race(folder, scene, size, repeat=3, peer=True):
    paths, output = save(folder, scene.frames, size), folder / "fused.tif"
    megapixels, rows, costs = size[0] * size[1] / 1e6, [], []
    programs = {"spicesim": [SPICESIM, "fuse"]}
    if peer:
        programs["enfuse"] = [*ENFUSE, "--compression=none"]
    for name, program in programs.items():
        costs.append(cost := command(*program, "-o", output, *paths, repeat=repeat))
        quality = psnr(tiled(scene.truth, size), read_image(output).pixels)
        rows.append([f"{len(paths)} × {megapixels:.0f} MP", name, cost.wall, cost.cpu, cost.megabytes, quality])
    if peer:
        ours, theirs = costs
        ratios = ours.wall / theirs.wall, ours.cpu / theirs.cpu, ours.megabytes / theirs.megabytes
        rows.append(["", "ratio", *ratios, ""])
    return rows


def main():
    if not shutil.which("enfuse"):
        sys.exit("enfuse is not installed; Debian's package is `enfuse`")
    quick = "--quick" in sys.argv
    pair, rows = two_planes(size=(1000, 1000), blur=8, noise=2), []
    with tempfile.TemporaryDirectory() as scratch:
        for size in SIZES[: 3 if quick else None]:
            rows += race(Path(scratch), pair, size)
        if not quick:
            stack = staircase("coffee", (500, 1500), 30, step=0.7, noise=2)
            rows += race(Path(scratch), stack, (4000, 6000), repeat=1, peer=False)
    table(["input", "program", "wall, s", "CPU, s", "peak MB", "PSNR, dB"], rows)


if __name__ == "__main__":
    main()
