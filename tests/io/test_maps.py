import resource
import subprocess
import sys

import numpy as np
import pytest
import xarray

from spicesim import InputError
from spicesim.io.maps import map_reading, read_map, write_map

VALUES = [[-12.5, 0, -3], [-0.25, -1e-3, -20]]


def saved(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "map.CSV").write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "-12.5,0,-3\n-0.25,-1e-3,-20",
        "sep=;\r\n-12,5;0;-3;\r\n;;;\r\n-0,25;-1,0E-03;-20;\r\n\r\n",
        'Map 3, 2027,,\n,,\na,b,c\n"-12,5",0,-3\n"-0,25","-0,001",-20\n',
        "# écrit\n-12.5\t0\t-3\n-250m\t-1mA\t-20\n",
        "Run 7\n  -12.5   0  -3\n  -0.25 -0.001 -20\n",
        "Gain,2,V\nPoints,2\na,note,b,c\n-12.5,ok,0,-3\n-0.25,ok,-1e-3,-20\n",
        "Write currents (mA)\n-12500,0,-3000\n-250,-1,-20000\n",
        "# unit: µA\na;b;c\n-12,5e6;0;-3e6\n-250000;-1000;-2e7\n",
        "row,c1,c2,c3\n1,-12.5,0,-3\n2,-0.25,-1e-3,-20\n",
        ",-12.5,0,-3\n,-0.25,-1e-3,-20\n",
        "a (A),b [µA],c_mA\n-12.5,0,-3000\n-0.25,-1000,-20000\n",
    ],
)
def test_csv_as_people_save_it(tmp_path, text, encoding):
    assert read_map(saved(tmp_path, text, encoding), "currents") == pytest.approx(np.array(VALUES))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1.5,2,3\n4,5\n", "ragged: line 2 has 2 values"),
        ("1.5,2,3\n4,,6\n", "line 2: a cell is empty"),
        ("1.5,oops,3\n4,5,6\n", "line 1: 'oops' is not a number"),
        ("oops,2,3\n4,5,6\n", "line 1: 'oops' is not a number"),
        ("1.5;2\n1,234;4\n", "line 2"),
        ("-12,5\n-3,25\n", "one number or two"),
        ("0,1,2\n-1.5,-2.5,-3.5\n", "column numbers"),
        ("n/a,2\n4.5,5\n", "line 1: 'n/a' is not a number"),
        ("about 1,2\n4.5,5\n", "line 1: 'about 1' is not a number"),
        ("0,1,2\n-1,-2,-3\n", "column numbers"),
        ('"-1,000","-2,500"\n', "thousands or decimals"),
        ("Current (mkA)\n-1.5\n", "line 1: the unit of .* is unclear"),
        ("title\n\n", "no numbers"),
    ],
)
def test_bad_or_ambiguous_csv(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_map(saved(tmp_path, text), "currents")


@pytest.mark.parametrize("suffix", [".npy", ".NPY", ".csv", ".nc"])
def test_round_trip(tmp_path, suffix):
    write_map(path := tmp_path / f"β map{suffix}", np.array(VALUES), "beta", {})
    assert read_map(path).tolist() == VALUES
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("rows", [1, 2, 10, 1000])
def test_a_greek_mu_in_a_heading(tmp_path, rows):
    assert read_map(saved(tmp_path, "Current (μA)\n" + "-10\n" * rows), "currents") == pytest.approx(-1e-5)


def test_a_unit_is_applied_in_double_precision(tmp_path):
    np.save(path := tmp_path / "map.npy", np.float16([-120, -7.5]))
    assert map_reading(path, "currents", units=["uA"]).values.tolist() == [-120e-6, -7.5e-6]


def test_the_units_of_a_netcdf_file(tmp_path):
    def saved_in(units):
        xarray.DataArray([-10.0, -20.0], name="i", attrs={"units": units}).to_netcdf(path := tmp_path / f"{units}.nc")
        return path

    assert read_map(saved_in("mA"), "currents").tolist() == [-0.01, -0.02]
    with pytest.raises(InputError, match="units of 'V'"):
        read_map(saved_in("V"), "currents")


@pytest.mark.parametrize("suffix", [".npy", ".nc"])
def test_a_cut_off_file(tmp_path, suffix):
    write_map(path := tmp_path / f"map{suffix}", np.zeros((50, 50)), "beta", {})
    path.write_bytes(path.read_bytes()[:-4000])
    with pytest.raises(InputError, match="cut off"):
        read_map(path)


def test_a_full_disk_gives_a_message_and_leaves_no_netcdf_file(tmp_path):
    np.save(tmp_path / "currents.npy", np.linspace(0, -25, 50_000))
    done = subprocess.run(
        [sys.executable, "-m", "spicesim", "beta", "currents.npy", "-o", "beta.nc", "--engine", "closed-form"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    )
    assert (done.returncode, done.stderr) == (2, "error: cannot write beta.nc: File too large\n")
    assert [path.name for path in tmp_path.iterdir()] == ["currents.npy"]
