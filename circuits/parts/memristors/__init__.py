"""The memristor models, by the name that `device.model` gives them."""

from circuits.parts.memristors.base import BuiltIn, Device, Resistances
from circuits.parts.memristors.hp import HP
from circuits.parts.memristors.memdiode import Memdiode
from circuits.parts.memristors.subckt import Subckt
from circuits.parts.memristors.verilog_a import VerilogA
from circuits.parts.memristors.vteam import Vteam
from circuits.parts.memristors.yakopcic import Yakopcic

DEVICES: dict[str, type[Device]] = {
    "hp": HP,
    "vteam": Vteam,
    "yakopcic": Yakopcic,
    "memdiode": Memdiode,
    "subckt": Subckt,
    "verilog-a": VerilogA,
}


def model_name(stated: object) -> str:
    """The key of `DEVICES` that a value of `device.model` stands for. None is the paper's device."""
    return "hp" if stated is None else str(stated).strip().lower()


__all__ = [
    "DEVICES",
    "HP",
    "BuiltIn",
    "Device",
    "Memdiode",
    "Resistances",
    "Subckt",
    "VerilogA",
    "Vteam",
    "Yakopcic",
    "model_name",
]
