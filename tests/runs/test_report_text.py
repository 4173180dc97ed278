"""What a report says, which needs no browser."""

import html
import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from in_process import command

import spicesim
from spicesim.report.html import render
from spicesim.report.schematic import schematic

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page)).split())


@pytest.fixture(autouse=True)
def unrendered(monkeypatch):
    """Figures are built and captioned, but not rendered, which is most of a page's time."""
    monkeypatch.setattr("spicesim.report.exhibits.to_svg", lambda figure: "<svg/>")


def test_the_command_for_a_trial_gives_its_error_again(tmp_path):
    keys = ["--set", "variation.r_high=0.01", "--set", "array.rows=2", "--set", "array.columns=2"]
    axes = ["--grid", "readout.r1=100,123.456789", "--corner", "plain", "--corner", "high:readout.r11=-3%"]
    printed = command(tmp_path, "sweep", *keys, *axes, "--trials", 3, "--jobs", 1, "--audits", 1, "--run-dir", "run")
    worst = spicesim.load_run(tmp_path / "run").summary["worst"]
    assert worst["corner"] == "high"
    on_page = re.search(r'<pre class="command">(.*?)</pre>', (tmp_path / "run/report.html").read_text("utf-8"))[1]
    for line in (re.search("run it again +(.*)", printed)[1], text_of(on_page).replace(" design.", " run/design.")):
        again = json.loads(command(tmp_path, *shlex.split(line)[1:], "--no-budget", "--json", status=1))
        assert again["findings"][0]["value"] == pytest.approx(worst["beta_error"], rel=1e-9)


def test_brightened_previews_and_the_worst_pixel_are_named(tmp_path):
    frames = np.random.default_rng(0).integers(0, 4096, (2, 24, 30), np.uint16)
    run = spicesim.save_run(tmp_path / "run", spicesim.fuse, list(frames), "mpcnn")
    page = text_of((run.path / "report.html").read_text("utf-8"))
    assert "16 times brighter than the files" in page
    source, row, column = run.result.beta.eq13.pixel
    assert f"at source {source + 1}, row {row}, column {column}" in page
    assert re.search(rf"of source {source + 1} of 2: [^:]* worst cell, at row {row}, column {column}\.", page)
    assert "The preset paper: the ideal circuit" in page  # No key differs from it.


def test_findings_notes_and_causes_of_any_name_are_shown():
    run = spicesim.load_run(FORMAT_1 / "check")
    summary, budget = run.summary, run.summary["budget"]
    new = {"name": "gate_leakage", "value": 2e-9, "limit": 1e-9, "passed": False, "unit": "A", "advice": "cool it"}
    changes = {
        "findings": [summary["findings"][0] | {"value": 0.0777}, new],
        "notes": ["device: a <rate> was capped"],
        "budget": budget | {"causes": [{"name": "moonlight", "share": 0.5, "largest": 0.5}]},
    }
    page = text_of(render(replace(run, summary=summary | changes, design=run.design.changed({"adc.bits": 6}))))
    for words in ("fails on gate leakage", "2 nA≤ 1 nA✕ fails", "cool it", "a <rate> was capped.", "moonlight"):
        assert words in page
    assert "swing○ not judged" in page
    assert re.search(r"β error of 0.0777, although .* 6-bit ADC", page)


def test_a_loop_s_missed_cells_and_its_time_are_shown(tmp_path):
    keys = {"array.rows": 2, "array.columns": 3, "program.method": "verify", "program.pulses": 3}
    design = spicesim.load_design("paper", keys | {"variation.stuck_low": 1, "pulse.width": 2000})
    checked = spicesim.save_run(tmp_path / "check", spicesim.check, design, audit=False, jobs=1)
    page, missed = text_of((checked.path / "report.html").read_text("utf-8")), int(checked.data["missed"].sum())
    patterns = len(checked.result.patterns)
    assert missed > 6  # More than the array has, so the page must say what was counted.
    assert f"{missed} of {6 * patterns} cells did not reach their β, over the {patterns} patterns" in page
    assert re.search(r"frame time\d,\d{3} s", page) and "program would reach. The pulses" in page

    swept = spicesim.save_run(tmp_path / "sweep", spicesim.sweep, design, audits=1, jobs=1)
    assert swept.summary["points"][0]["missed_mean"] == missed
    assert f"cells missed {missed}{missed}" in text_of((swept.path / "report.html").read_text("utf-8"))


def test_the_schematic_shows_the_parts_that_the_design_has(tmp_path):
    def words(keys):
        figure = schematic(spicesim.load_design("paper", keys))
        return " ".join(text.get_text() for axes in figure.axes for text in axes.texts)

    (tmp_path / "mine.sub").write_text(".subckt mine a b q\nR1 b 0 100\nE1 q 0 a b 1\n.ends\n")
    (tmp_path / "fet.lib").write_text(".model fet nmos level=1 vto=0.6\n")
    plain, cured = words({}), words({"readout.buffers": True, "readout.feedback_capacitance": "3p"})
    assert "buffer" not in plain and "C5" not in plain
    assert cured.count("buffer") == 2 and "C5 3 pF" in cured and "C10 3 pF" in cured
    access = {"file": tmp_path / "fet.lib", "parameters": {"w": 1e-5, "l": 1e-6}, "gate": 3}
    own = words({"readout.file": tmp_path / "mine.sub", "access": access})
    assert "readout from mine.sub" in own and "R3" not in own and "word line, 3 V" in own and "fet.lib" in own
