import csv

import pytest
from in_process import command

from spicesim import InputError

SMALL = ["sweep", "--design", "bench", "--set", "array.rows=4", "--set", "array.columns=4", "--jobs", 1, "--audits", 1]


def test_a_grid_is_printed_and_saved(tmp_path):
    grid = ["--grid", "variation.r_high=1m,0.1", "--corner", "typical", "--corner", "noisy:variation.read_noise=0.1"]
    said = command(tmp_path, *SMALL, *grid, "--trials", 3, "--points", "out/points.csv")
    assert "12: 3 passed, 9 missed a limit, 0 failed" in said and "1 of the trials, the worst among them" in said
    with (tmp_path / "out/points.csv").open(encoding="utf-8") as file:
        rows = [(row["corner"], row["variation.r_high"], row["yield"]) for row in csv.DictReader(file)]
    assert rows == [("typical", "0.001", "1"), ("typical", "0.1", "0"), ("noisy", "0.001", "0"), ("noisy", "0.1", "0")]
    assert [path.name for path in tmp_path.rglob("*.*")] == ["points.csv"]


def test_a_sweep_with_no_result_is_saved_and_fails(cli, tmp_path):
    done = cli(*SMALL, "--set", "simulation.time_limit=1p", "-o", "a.csv", "-o", "a.png", status=3)
    assert "every simulation failed" in done.stderr and "time_limit" in (tmp_path / "a.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "a.xlsx"], ".nc, .csv or .png"),
        (["-o", "a.csv", "--points", "a.csv"], "same name"),
        (["--grid", "array.row=1,2"], "did you mean array.rows"),
    ],
)
def test_bad_requests_write_nothing(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        command(tmp_path, "sweep", *arguments)
    assert not list(tmp_path.iterdir())
