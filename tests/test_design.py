import pickle
import re

import pytest

import spicesim
from circuits.quantities import engineering, parse_quantity
from spicesim import InputError, load_design
from spicesim.design import PRESETS

TEXT = '# 25 µs\n[device]\nr_high = "16k"\n\n[pulse]\nwidth = "20µs"\n'


@pytest.mark.parametrize(
    ("text", "value"),
    {
        "2.5meg": 2.5e6,
        "2.5MEG": 2.5e6,
        "25u": 25e-6,
        "25μs": 25e-6,
        "20 kΩ": 2e4,
        "1m": 1e-3,
        "12 nm": 12e-9,
        "-1e-3k": -1,
        "10pF": 1e-11,
    }.items(),
)
def test_suffixes(text, value):
    assert parse_quantity(text) == value


def test_engineering_notation():
    assert [engineering(x, "V") for x in (0, 999.9, -2.5e-5, 1.2e5)] == ["0 V", "1 kV", "-25 µV", "120 kV"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"device.r_high": "1M"}, "write 1meg or 1m"),
        ({"device.thickness": "1e-8 m"}, "write 1e-8 for metres"),
        ({"amplifier.bandwidth": "10mhz"}, "write 10meg or 10m"),
        ({"device.r_high": "4k7"}, "write 4.7k"),
        ({"device.r_high": "20,000"}, "decimal point"),
        ({"device.r_high": "20k\n.control"}, "not a number"),
        ({"device.r_high": True}, "needs a number"),
        ({"device.r_high": float("nan")}, "finite"),
        ({"device.r_hihg": 1}, "did you mean device.r_high"),
        ({"devise.r_high": 1}, "did you mean device"),
        ({"r_high": 1}, "did you mean device.r_high"),
        ({"device.v_off": 1}, 'needs device.model = "vteam"'),
        ({"device.model": "vteem"}, "did you mean vteam"),
        ({"device.r_initial": 50}, "r_initial (50 Ω) must lie between"),
        ({"device.r_initial": 100}, "could never move"),
        ({"device.thickness": 1e-200}, "thickness is in metres"),
        ({"device.r_low": "30k"}, "must be below r_high"),
        ({"variation.r_hi": 0.1}, "did you mean r_high"),
        ({"array.rows": 2.5}, "array.rows"),
        ({"array.topology": "2t2r"}, "'isolated', '1t1r' or 'passive'"),
        ({"pulse.width": 0}, "greater than 0"),
    ],
)
def test_bad_values_are_refused_by_name(overrides, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_design("paper", overrides)


@pytest.mark.parametrize(
    "saved",
    [
        *(TEXT.replace("\n", "\r\n").encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        TEXT.replace("device", "Device").replace("r_high", "R_High").encode(),
    ],
)
def test_files_as_editors_save_them(tmp_path, saved):
    (path := tmp_path / "my design.TOML").write_bytes(saved)
    assert load_design(path) == load_design("paper", {"device.r_high": 16e3, "pulse.width": 20e-6})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[device]\nr_high = 20k\n", "quote words and suffixes"),
        ("r_high = 1\n", "outside any table"),
        ("format = 2\n", "format 2"),
        ("[device]\nr_high = 1e4\nR_HIGH = 2e4\n", "given twice"),
        ("[device]\nr_high = " + "[" * 5000, "nested too deeply"),
    ],
)
def test_bad_files(tmp_path, text, message):
    (path := tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_design(path)


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("preset", PRESETS)
def test_a_design_survives_saving_and_pickling(tmp_path, preset, whole):
    design = load_design(preset, {"variation.resistors": 0.01, "variation.r_high": "50m"})
    (path := tmp_path / "saved.toml").write_text(design.to_toml(whole=whole))
    assert load_design(path) == design == pickle.loads(pickle.dumps(design))


@pytest.mark.parametrize("text", ['[device]\nr_high="16 kΩ"', '[device]\nr_high="16000000000μ"'])
def test_utf8_is_never_taken_for_another_encoding(tmp_path, text):
    (path := tmp_path / "short.toml").write_text(text, encoding="utf-8")
    assert load_design(path).device.r_high == 16e3


def test_overrides_as_tables_and_the_word_default():
    design = load_design("bench", {"Device": {"r_high": "16k"}, "adc.bits": "default"})
    assert (design.device.r_high, design.adc.bits) == (16e3, None)


def test_restoring_the_model_that_a_design_has_keeps_its_parameters():
    design = load_design("paper", {"device.r_high": "16k"})
    assert design.changed({"device.model": "default"}).device.r_high == 16e3


def test_a_parameter_of_a_model_file_is_one_key_in_any_letter_case(tmp_path):
    (tmp_path / "m.sub").write_text(".subckt m a b Roff=1k\nR1 a b {Roff}\n.ends")
    text = '[device]\nmodel = "subckt"\nfile = "m.sub"\n[device.parameters]\nRoff = "2k"\n'
    (path := tmp_path / "own.toml").write_text(text)
    for value, ohms in (("3k", 3e3), ("default", 1e3)):
        assert load_design(path, {"device.parameters.roff": value}).device.values() == {"roff": ohms}
    path.write_text(text + "roff = 5")
    with pytest.raises(InputError, match="roff is given twice"):
        load_design(path)


def test_changes_leave_the_original_alone():
    design = load_design("paper", {"device.mobility": 1e-12, "amplifier.rail": 5})
    assert design.changed({"device.model": "vteam", "amplifier.rail": None}).tables() == {"device": {"model": "vteam"}}
    assert (design.device.mobility, design.amplifier.rail) == (1e-12, 5)


@pytest.mark.parametrize(
    ("name", "arguments"),
    {
        "simulate_beta": [0.0],
        "simulate_waveform": [[0, 1], [0, 0]],
        "netlist": [None],
        "device_response": [],
        "fit_device": [[], [], []],
        "check": [],
        "size": [5],
    }.items(),
)
def test_a_name_in_place_of_a_design_is_refused(name, arguments):
    with pytest.raises(InputError, match="design must come from load_design, not be a str"):
        getattr(spicesim, name)(*arguments, "bench")
