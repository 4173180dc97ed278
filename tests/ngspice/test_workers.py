"""Each way in which PySpice or ngspice is known to go wrong, tried on the real library."""

import os
import pickle
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from circuits.deck import Deck, Source
from spicesim import SimulationError
from spicesim.solvers.ngspice import pool, run_deck, run_decks


def deck(body, stop=1.0, **options):
    return Deck(f"* test\n{body}", ("out",), stop, stop / 100, **options)


ENDLESS = deck("V1 out 0 pulse(0 1 0 1u 1u 1u 4u)\nR1 out 0 1", 1000.0)


def divider(volts):
    return deck(f"V1 in 0 {volts}\nR1 in out 1k\nR2 out 0 1k")


def script(tmp_path, text, **options):
    (path := tmp_path / "script.py").write_text(text)
    return subprocess.Popen([sys.executable, path], cwd=tmp_path, stdout=subprocess.PIPE, text=True, **options)


def test_waveforms_are_plain_arrays_in_order():
    results = list(run_decks(map(divider, range(20)), jobs=2))
    assert [result["out"][-1] for result in results] == pytest.approx(np.arange(20) / 2)
    assert type(pickle.loads(pickle.dumps(results[0]))["out"]) is np.ndarray


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("X1 out 0 missing", "unknown subckt"),
        ("V1 out 0 {undefined}\nR1 out 0 1", "(?i)undefined"),
        ("V1 out 0 1\nV2 out 0 2", "(?i)singular matrix|timestep too small"),
        ("B1 out 0 V=(v(out) > 0.5 && time > 0.5) ? 0 : 1\nR1 out 0 1", "(?i)timestep too small"),
        ("V1 other 0 1\nR1 other 0 1", "no waveform of|no data saved"),
        (".include missing.lib", "include no files"),
    ],
)
def test_a_failure_says_why_keeps_its_files_and_spoils_no_later_run(body, reason):
    run_deck(divider(2))
    with pytest.raises(SimulationError, match=reason) as caught:
        run_deck(bad := deck(body))
    assert (caught.value.folder / "deck.cir").read_text() == bad.text()
    assert (caught.value.folder / "ngspice.log").read_text()
    assert run_deck(divider(6))["out"][-1] == pytest.approx(3)


@pytest.mark.parametrize("command", [".control\nshell touch {}\n.endc", "*# shell touch {}"])
def test_a_deck_runs_no_command(tmp_path, command):
    with pytest.raises(SimulationError, match="no commands"):
        run_deck(deck("V1 out 0 1\nR1 out 0 1\n" + command.format(tmp_path / "ran")))
    assert not (tmp_path / "ran").exists()


def test_harmless_notes_are_no_failure():
    body = "V1 error 0 2\nR1 error out 1k\nR2 out 0 1k\n.options noopiter"  # Forces gmin stepping.
    result = run_deck(deck(body, at_rest=True))
    assert any("gmin" in line.lower() for line in result.log)
    assert result["out"][-1] == pytest.approx(1)


def test_code_models_and_transistors_run():
    body = "V1 in 0 1\nE1 out 0 poly(1) in 0 1 2 3\nR1 in d 1k\nM1 d in 0 0 n w=1u l=1u\n"
    body += ".model n nmos level=8 version=3.3.0"
    assert [result["out"][-1] for result in run_decks([deck(body)] * 4, jobs=2)] == pytest.approx([6] * 4)


def test_a_reused_deck_takes_its_new_currents():
    decks = [altered(amperes, 1) for amperes in (1.0, -3e-5, 0.0, 7.25)]
    assert [result["out"][-1] for result in run_decks(decks, jobs=1)] == pytest.approx([2, -6e-5, 0, 14.5], rel=1e-12)


def altered(amperes, count=50):
    return deck("R1 out 0 2", sources=[Source(f"iin_{n}", "0 out", [(0, 0), (0.5, amperes)]) for n in range(count)])


def test_a_run_that_stalls_ends_after_so_many_steps_whatever_the_machine_s_load():
    with pytest.raises(SimulationError, match="stalled"):
        run_deck(replace(ENDLESS, most_steps=500))
    assert run_deck(divider(2))["out"][-1] == pytest.approx(1)


def test_other_options_are_tried_when_ngspice_gives_up():
    body, strict = "V1 in 0 sin(0 1 1)\nR1 in out 1\nC1 out 0 1m", "noinit noacct reltol=1e-12 trtol=1e-3 chgtol=1e-30"
    with pytest.raises(SimulationError, match=r"(?i)timestep too small|stalled"):
        run_deck(deck(body, 0.25, options=(strict,), most_steps=500))
    result = run_deck(deck(body, 0.25, options=(strict, "noinit noacct"), most_steps=500))
    assert result.attempt == 1 and result["out"][-1] == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("make", [divider, altered])
def test_memory_is_flat_over_many_runs(make):
    def resident(runs):
        for _ in run_decks(map(make, range(runs)), jobs=1):
            pass
        return psutil.Process(pool._idle[-1].process.pid).memory_info().rss

    before = resident(100)
    assert resident(1000) - before < 4e6  # A leak is 10 to 100 kB a run.


def test_time_limit():
    with pytest.raises(SimulationError, match=r"no result within 0\.3 s"):
        run_deck(ENDLESS, timeout=0.3)
    assert run_deck(divider(2))["out"][-1] == pytest.approx(1)


def test_a_worker_that_died_is_replaced():
    run_deck(divider(2))
    for worker in pool._idle:
        worker.process.kill()
        worker.process.wait()
    assert run_deck(divider(2))["out"][-1] == pytest.approx(1)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_their_parent(tmp_path, ending):
    text = (
        "from circuits.deck import Deck\nfrom spicesim.solvers.ngspice import run_deck, version\n"
        f"print(version(), flush=True)\nrun_deck({ENDLESS!r})"
    )
    with script(tmp_path, text, stderr=subprocess.DEVNULL) as parent:
        parent.stdout.readline()
        time.sleep(0.3)
        (worker,) = psutil.Process(parent.pid).children()
        parent.send_signal(ending)
        parent.wait(10)
    deadline = time.monotonic() + 10
    while worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_bare_script_with_threads_a_spiceinit_and_a_locale(tmp_path):
    (tmp_path / ".spiceinit").write_text(f"shell touch {tmp_path}/ran\noption rshunt=1\n")
    text = (
        "import locale, spicesim\nfrom concurrent.futures import ThreadPoolExecutor\n"
        "locale.setlocale(locale.LC_ALL, '')\n"
        "print(*ThreadPoolExecutor(2).map(lambda i: spicesim.simulate_beta(i).beta, [-12.2, -20]))"
    )
    with script(tmp_path, text, env={**os.environ, "HOME": str(tmp_path)}) as process:
        assert list(map(float, process.stdout.read().split())) == pytest.approx([0.496943, 0.991667], abs=1e-5)
    assert not Path(tmp_path, "ran").exists()
