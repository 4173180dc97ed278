"""The closed forms of Dong et al., under their equation numbers. Charge is in coulombs, and all else in SI."""

import numpy as np
from numpy.typing import ArrayLike

from circuits.arrays.subarrays import Floats
from circuits.circuit import Circuit
from circuits.errors import CircuitError
from circuits.parts.memristors import HP, Device
from circuits.parts.readout import Readout


def eq13_applies(circuit: Circuit) -> bool:
    """Eq. 13 is this design's aim: the paper's device, written with a known charge."""
    return isinstance(circuit.device, HP) and circuit.device.follows_eq3 and circuit.pulse.drive == "current"


def eq8_applies(circuit: Circuit) -> bool:
    """Eq. 8 describes this circuit exactly: identical, isolated cells with ideal amplifiers and sources."""
    pulse, variation = circuit.pulse, circuit.variation
    return (
        eq13_applies(circuit)
        and not circuit.topology.wired
        and pulse.coding == "amplitude"
        and not any(value for part in (circuit.amplifier, circuit.divider) for _, value in part)
        and not (circuit.readout.file or circuit.readout.feedback_capacitance)
        and not (pulse.compliance or circuit.array.selector_current or variation.drift)
        and variation.identical_cells
        and circuit.program.is_plain
    )


def _hp(device: Device) -> HP:
    if not (isinstance(device, HP) and device.follows_eq3):
        raise CircuitError("the closed forms hold only for the HP device with the Joglekar window and p = 1")
    return device


def _log_a(device: HP) -> float:
    return float(np.log((device.r_high - device.r_initial) / (device.r_initial - device.r_low)))


def _falling(z: Floats) -> Floats:
    """1/(1 + e^z), without overflow."""
    return 1 / (1 + np.exp(np.minimum(z, 700)))


def memristance(charge: ArrayLike, device: Device) -> Floats:
    """Eq. 3: M = R_L + ΔR/(A·e^(4kq) + 1)."""
    hp = _hp(device)
    return hp.r_low + (hp.r_high - hp.r_low) * _falling(_log_a(hp) + 4 * hp.k * np.asarray(charge))


def switching_charge(target: ArrayLike, device: Device, epsilon: ArrayLike = 0.0) -> Floats:
    """Eq. 5: the charge that takes the device from `r_initial` to `target` ohms."""
    hp, m, e = _hp(device), np.asarray(target), np.asarray(epsilon)
    ratio = (hp.r_low - m + e) * (hp.r_high - hp.r_initial + e) / ((hp.r_high - m + e) * (hp.r_low - hp.r_initial + e))
    return np.log(ratio) / (-4 * hp.k)


def switching_current(target: ArrayLike, time: ArrayLike, device: Device, epsilon: ArrayLike = 0.0) -> Floats:
    """Eq. 6: I = q/ΔT."""
    return switching_charge(target, device, epsilon) / np.asarray(time)


def exact_voltages(m: ArrayLike, current: ArrayLike, readout: Readout) -> tuple[Floats, Floats, Floats]:
    """Eq. 8 solved exactly for V1, V2 and V3, at memristance `m`."""
    m, r, s = np.asarray(m), readout.loading, readout.r1 + readout.r14
    scale = 2 * r * np.asarray(current) / (2 * m * r + 5 * m * s + 4 * r**2 + 8 * r * s)
    v2 = scale * 2 * s * (m + r)
    return scale * (2 * m * r + 5 * m * s + 2 * r * s), v2, v2 * readout.r14 / s


def eq9_voltage(m: ArrayLike, current: ArrayLike, readout: Readout) -> Floats:
    """Eq. 9 as printed. It differs from Eq. 8's V1 by about 1e-5 at Table 1's values."""
    m, r, s = np.asarray(m), readout.loading, readout.r1 + readout.r14
    return 2 * r * (s * (2 * m + r) + m * r) / (s * (2 * m + 3 * r) + (m + 2 * r) * r) * np.asarray(current)


def unloaded_voltages(m: ArrayLike, current: ArrayLike, readout: Readout) -> tuple[Floats, Floats, Floats]:
    """Eq. 10: V1, V2 and V3 if R3 to R10 drew no current."""
    i, s = np.asarray(current), readout.r1 + readout.r14
    return (np.asarray(m) + s) * i, s * i, readout.r14 * i


def beta_of_voltages(v1: Floats, v2: Floats, v3: Floats, readout: Readout) -> Floats:
    """Eq. 11."""
    return readout.r12 / (readout.k * readout.r11) * (v1 - 2 * v2 + v3) / v3


def beta_of_memristance(m: ArrayLike, readout: Readout) -> Floats:
    """Eq. 12."""
    return (np.asarray(m) - readout.r1) / readout.kappa


def beta_eq13(charge: ArrayLike, circuit: Circuit) -> Floats:
    """Eq. 13: β = ΔR/(κ·(1 + A·e^(4kq))). It assumes R1 = R_L and no loading."""
    return (memristance(charge, circuit.device) - _hp(circuit.device).r_low) / circuit.readout.kappa


def beta_eq22(orientation: ArrayLike, circuit: Circuit) -> Floats:
    """Eq. 22: Eq. 13 with q = ξ·O·ΔT."""
    return beta_eq13(circuit.pulse.gain * circuit.pulse.width * np.asarray(orientation), circuit)


def exact_memristance(charge: ArrayLike, circuit: Circuit) -> Floats:
    """The memristance once the source has delivered `charge`, part of it into R3 to R10.

    Eq. 8 gives I = (a + b·M)·i for the device's current i. With z = logit(x), dz = 4k·i·dt, so
    ∫(a + b·M)dz = 4kq, where ∫M dz = R_H·z − ΔR·ln(1 + e^z). That is concave in z, so Newton's method converges.
    """
    hp, r = _hp(circuit.device), circuit.readout.loading
    load = 1 / (1 / (circuit.readout.r1 + circuit.readout.r14) + 1.5 / r)
    a, b = 1 + load / (2 * r), (1 + load / r) / (2 * r)
    slope, bend = a + b * hp.r_high, b * (hp.r_high - hp.r_low)
    start = _log_a(hp)
    goal = slope * start - bend * np.logaddexp(0, start) + 4 * hp.k * np.asarray(charge, dtype=float)
    goal = np.clip(goal, -50 * slope, 50 * slope)  # The device is at a limit to the last digit by then.
    z = np.minimum(np.maximum(goal / slope, goal / (slope - bend)), 600)
    for _ in range(100):
        grown = 1 + np.exp(z)
        step = (slope * z - bend * np.log(grown) - goal) / (slope - bend + bend / grown)
        z = np.minimum(z - step, 600)
        if not np.any(bend / (slope - bend) * step**2 * (z < 600) > 1e-10):  # Bounds the error that is left.
            break
    return hp.r_low + (hp.r_high - hp.r_low) * _falling(z)


def beta_eq8(charge: ArrayLike, circuit: Circuit) -> Floats:
    """β of the ideal circuit, exactly: Eq. 11 on the voltages of Eq. 8."""
    readout = circuit.readout
    return beta_of_voltages(*exact_voltages(exact_memristance(charge, circuit), 1.0, readout), readout)


def firing_period(stimulus: ArrayLike, v_theta: float, alpha_theta: float) -> Floats:
    """Eq. 14: the steps between the firings of an uncoupled neuron."""
    return np.log(v_theta / np.asarray(stimulus)) / alpha_theta


def capture_beta(leader: ArrayLike, follower: ArrayLike) -> Floats:
    """Eq. 15: above this β, the neuron with the stimulus `leader` captures its weaker neighbour."""
    return np.asarray(leader) / np.asarray(follower) - 1


def capture_charge(leader: ArrayLike, follower: ArrayLike, circuit: Circuit) -> Floats:
    """Eq. 16: capture needs a charge below this; −∞ where the circuit's β cannot get there."""
    hp = _hp(circuit.device)
    odds = (hp.r_high - hp.r_low) / (circuit.readout.kappa * capture_beta(leader, follower)) - 1
    with np.errstate(divide="ignore"):
        return (np.log(np.maximum(odds, 0)) - _log_a(hp)) / (4 * hp.k)


def write_energy(current: ArrayLike, circuit: Circuit) -> Floats:
    """Joules in one write, by Eq. 3 and 10: I·∫(M + R1 + R14)dq."""
    hp, i = _hp(circuit.device), np.asarray(current)
    charge, start = i * circuit.pulse.width, _log_a(hp)
    moved = np.logaddexp(0, start + 4 * hp.k * charge) - np.logaddexp(0, start)
    highest = hp.r_high + circuit.readout.r1 + circuit.readout.r14
    return i * (highest * charge - (hp.r_high - hp.r_low) * moved / (4 * hp.k))
