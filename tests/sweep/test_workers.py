"""The same numbers from any workers, whatever is killed. Every process that is ended here was started here."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest
import xarray

import spicesim
from spicesim.errors import InputError
from spicesim.studies.sweep import workers

TRIALS = 16


@pytest.fixture(scope="module")
def design(small):
    """A write loop draws the most random numbers, and must draw the same ones wherever it runs."""
    variation = {"variation.r_high": 0.004, "variation.read_noise": 0.001, "variation.cycle": 0.02}
    return small.changed(variation | {"program.method": "verify", "program.tolerance": 0.003, "program.pulses": 4})


@pytest.fixture(scope="module")
def expected(design):
    return spicesim.sweep(design, trials=TRIALS, audits=2, jobs=1).data


@pytest.fixture
def start(tmp_path):
    """Start a Python module in a session of its own, and end it with the test."""
    started = []

    def run(*arguments, output=subprocess.DEVNULL):
        command = [sys.executable, "-m", *map(str, arguments)]
        started.append(psutil.Popen(command, cwd=tmp_path, stdout=output, stderr=output, start_new_session=True))
        return started[-1]

    yield run
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.communicate()


def until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_killed_worker_a_kill_and_ctrl_c_change_no_number(design, expected, cli, start, tmp_path):
    (tmp_path / "d.toml").write_text(design.to_toml())
    arguments = ["sweep", "--design", "d.toml", "--trials", TRIALS, "--audits", 2, "--jobs", 2, "-o", "a.nc", "--json"]

    def kept():
        return sum(path.read_bytes().count(b"\n") for path in tmp_path.glob("*.journal"))

    command = start("spicesim", *arguments)
    until(lambda: kept() >= 2)
    next(child for child in command.children() if "LokyProcess" in " ".join(child.cmdline())).kill()
    until(lambda: kept() >= 7)
    family = command.children(recursive=True)
    command.kill()
    until(lambda: not any(map(running, family)))

    command, before = start("spicesim", *arguments, output=subprocess.PIPE), kept()
    until(lambda: kept() >= before + 3)
    os.killpg(command.pid, signal.SIGINT)
    _, said = command.communicate()
    assert command.returncode == 130 and b"same command resumes" in said and b"Traceback" not in said
    assert not (tmp_path / "a.nc").exists()

    assert json.loads(cli(*arguments).stdout)["resumed"] >= before + 3
    xarray.testing.assert_identical(xarray.load_dataset(tmp_path / "a.nc"), expected)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.nc", "d.toml"]


def test_a_task_that_kills_its_workers_takes_no_other_with_it():
    def task(number):
        return os._exit(1) if number == 2 else number**2

    with closing(workers.Processes(2)) as pool:
        assert dict(pool.each(task, range(6))) == {0: 0, 1: 1, 2: None, 3: 9, 4: 16, 5: 25}


def test_a_script_needs_no_main_guard(design, expected, tmp_path):
    (tmp_path / "d.toml").write_text(design.to_toml())
    (tmp_path / "script.py").write_text(
        "import spicesim\n"
        "result = spicesim.sweep(spicesim.load_design('d.toml'), trials=2, audits=1, jobs=2)\n"
        "print(result.trials()[1]['beta_rms'])\n"
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"{expected['beta_rms'][1].item()}\n", "")


def test_dask_gives_the_same_numbers_though_a_worker_is_killed(design, expected, start, tmp_path):
    pytest.importorskip("distributed")
    local = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "s.json",
    ]
    start("distributed.cli.dask_scheduler", "--port", 0, *local)
    until(lambda: (file := tmp_path / "s.json").exists() and file.read_text().rstrip().endswith("}"))
    address = json.loads((tmp_path / "s.json").read_text())["address"]
    assert address.startswith("tcp://127.0.0.1:")
    first, _ = (start("distributed.cli.dask_worker", "--nthreads", 1, "--no-nanny", *local) for _ in range(2))
    with closing(workers.Cluster(address)) as cluster:
        until(lambda: cluster.count() == 2)

    def progress(done, total):
        if done == TRIALS // 2:
            first.kill()

    result = spicesim.sweep(design, trials=TRIALS, audits=2, scheduler=address, progress=progress)
    assert not running(first)
    xarray.testing.assert_identical(result.data, expected)


def test_a_missing_scheduler_or_extra_is_named(design, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:  # Bound, so that nothing else takes the port, and not listening.
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f"no Dask scheduler answers at {address}"):
            spicesim.sweep(design, scheduler=address)
        monkeypatch.setitem(sys.modules, "distributed", None)
        with pytest.raises(InputError, match=r"spicesim\[cluster\]"):
            spicesim.sweep(design, scheduler=address)
