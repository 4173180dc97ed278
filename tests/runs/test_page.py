"""The report, in headless Chromium."""

import base64
import io
import re
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from in_process import command
from PIL import Image

import spicesim
from spicesim.report.verdict import design_name, verdict_on

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"
NAME = "<img src=x onerror=document.title=1> $\\x$ & 'é\""
CIRCUIT = ["schematic", "waveforms", "transfer", "maps"]
SECTIONS = {
    "fuse": ["images", "metrics", "limits", *CIRCUIT, "stress"],
    "beta": ["limits", *CIRCUIT, "stress"],
    "check": ["limits", *CIRCUIT, "budget", "stress"],
    "sweep": ["yield", "stress", "schematic", "waveforms"],
}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def opened(browser):
    """Opens a file on a phone, and afterwards insists that it asked for nothing else and raised no error."""
    page, faults = browser.new_page(viewport={"width": 390, "height": 844}, has_touch=True), []
    page.on(
        "request",
        lambda request: request.is_navigation_request() or request.url[:5] == "data:" or faults.append(request.url),
    )
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    yield lambda path: page.goto(path.as_uri()) and page
    page.close()
    assert faults == []


def drawings(page):
    """The SVG of each figure, and how many pixels one of its points takes on the screen."""
    for address, width in page.evaluate("[...document.images].map(image => [image.src, image.width])"):
        if address.startswith("data:image/svg"):
            text = base64.b64decode(address.partition(",")[2]).decode()
            yield text, width / float(ElementTree.fromstring(text).get("width").removesuffix("pt"))


@pytest.mark.parametrize("kind", SECTIONS)
def test_stored_runs_read_well_on_a_phone_and_a_laptop(opened, tmp_path, kind):
    page = opened(spicesim.load_run(FORMAT_1 / kind).report(tmp_path / "report.html"))
    assert page.locator("section").evaluate_all("all => all.map(x => x.id)") == ["verdict", *SECTIONS[kind], "record"]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert page.locator(".status").count() == 2 and "design" in page.locator(".kicker").inner_text()
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for text, scale in drawings(page):
            assert min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", text))) * scale >= 10.5
    page.set_viewport_size({"width": 680, "height": 800})  # A4, less its margins.
    page.emulate_media(media="print")
    assert page.evaluate(
        "[...document.querySelectorAll('table, img')].every(x => x.getBoundingClientRect().right <= 680)"
    )


def test_the_slider_works_by_keyboard_and_touch_and_names_stay_text(opened, tmp_path):
    files = [tmp_path / f"{NAME}{level}.png" for level in (40, 200)]
    for file, level in zip(files, (40, 200), strict=True):
        Image.fromarray(np.full((30, 40), level, np.uint8)).save(file)
    page = opened(spicesim.save_run(tmp_path / "run", spicesim.fuse, files, "average").path / "report.html")
    assert page.locator("option").all_text_contents() == [f"{n}: {file}" for n, file in enumerate(files, 1)]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    def levels():
        """On the screen, a quarter and three quarters across. The fused image is 120."""
        shot = Image.open(io.BytesIO(page.locator(".stage").screenshot())).convert("L")
        return [shot.getpixel((shot.width * n // 4, shot.height // 2)) for n in (1, 3)]

    assert levels() == [40, 120]
    page.locator("input").press("End")
    assert levels() == [40, 40]
    page.locator("select").press("ArrowDown")
    assert levels() == [200, 200]
    page.locator(".stage").tap(position={"x": 20, "y": 50})
    assert levels() == [120, 120]

    box, touch = page.locator(".stage").bounding_box(), page.context.new_cdp_session(page)
    for kind, xs in (("Start", [40]), ("Move", [120]), ("Move", [200]), ("End", [])):
        points = [{"x": x, "y": box["y"] + 50} for x in xs]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    assert levels() == [200, 120]

    page.goto("about:blank")
    page.go_back()
    page.wait_for_function("document.querySelector('.chosen').textContent.startsWith('source 2')")
    assert page.locator("select").evaluate("menu => menu.selectedIndex") == 1 and levels() == [200, 120]

    page.emulate_media(media="print")
    shots = [Image.open(io.BytesIO(image.screenshot())).convert("L") for image in page.locator(".stage img").all()]
    assert [np.unique(np.asarray(shot)[2:-2, 2:-2]).tolist() for shot in shots] == [[40], [200], [120]]


def test_a_corners_name_stays_text_in_the_figures(opened, tmp_path):
    design = spicesim.load_design(FORMAT_1 / "design.toml")
    corners = {"plain": {}, NAME: {"array.switch_on": 30}}
    page = opened(
        spicesim.save_run(tmp_path / "run", spicesim.sweep, design, corners=corners, jobs=1).path / "report.html"
    )
    assert NAME in page.locator("#yield td").all_text_contents()
    assert any(NAME in ElementTree.fromstring(text).itertext() for text, _ in drawings(page))


def test_the_demo_opens_on_its_picture_and_its_next_command_runs(opened, tmp_path):
    printed = command(tmp_path, "demo", "-o", ".")
    page = opened(tmp_path / "run-1" / "report.html")
    for part in (".fused", ".command"):
        box = page.locator(part).first.bounding_box()
        assert box["y"] + box["height"] <= 844
    first_screen, line = page.locator("#verdict").inner_text(), page.locator(".command").first.text_content()
    assert printed.startswith("It worked") and line in printed
    assert "fail" not in first_screen.lower() and "cannot be built" in first_screen
    command(tmp_path, *line.split()[1:-2], "--engine", "closed-form")


def test_verdicts():
    fused, checked, swept = (spicesim.load_run(FORMAT_1 / kind) for kind in ("fuse", "check", "sweep"))
    assert [verdict_on(run).tone for run in (fused, checked, swept)] == ["done", "pass", "mixed"]
    assert [design_name(run) for run in (fused, checked)] == ["paper", "design.toml"]
    assert verdict_on(swept).headline == "3 of 6 trials meet every limit"
    assert (verdict_on(fused).simulation.word, verdict_on(fused).design.word) == ("verified", "a reference only")

    for spread in (0, 0.01):
        drawn = replace(checked, design=checked.design.changed({"variation.r_high": spread}))
        assert ("one draw" in " ".join(verdict_on(drawn).design.sentences)) == bool(spread)

    own = replace(fused, design=checked.design)
    assert (verdict_on(own).tone, verdict_on(own).simulation.tone) == ("fail", "pass")
    assert verdict_on(replace(own, summary=own.summary | {"findings": []})).design.tone == "none"
    formula = replace(fused, summary=fused.summary | {"beta": fused.summary["beta"] | {"engine": "closed-form"}})
    assert "nothing simulated" in verdict_on(formula).headline
    first, *rest = checked.summary["findings"]
    missed = replace(checked, summary=checked.summary | {"findings": [*rest, first | {"passed": False}]})
    assert verdict_on(missed).headline == "The design fails on β error"
