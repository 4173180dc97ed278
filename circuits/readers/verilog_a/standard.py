"""What the standard's two include files define."""

import math
import re

from circuits.quantities import ZERO_CELSIUS

FILES = re.compile(r"(constants?|disciplines?)\.(vams|va|h)")

CHARGE, BOLTZMANN = 1.602176462e-19, 1.3806503e-23
"""The standard's defaults, which are NIST's of 1998."""

CONSTANTS = {
    "M_E": math.e,
    "M_LOG2E": 1 / math.log(2),
    "M_LOG10E": 1 / math.log(10),
    "M_LN2": math.log(2),
    "M_LN10": math.log(10),
    "M_PI": math.pi,
    "M_TWO_PI": math.tau,
    "M_PI_2": math.pi / 2,
    "M_PI_4": math.pi / 4,
    "M_1_PI": 1 / math.pi,
    "M_2_PI": 2 / math.pi,
    "M_2_SQRTPI": 2 / math.sqrt(math.pi),
    "M_SQRT2": math.sqrt(2),
    "M_SQRT1_2": math.sqrt(0.5),
    "P_Q": CHARGE,
    "P_C": 2.99792458e8,
    "P_K": BOLTZMANN,
    "P_H": 6.62606876e-34,
    "P_EPS0": 8.854187817e-12,
    "P_U0": 4e-7 * math.pi,
    "P_CELSIUS0": ZERO_CELSIUS,
}

ACCESS = {
    "Voltage": "V",
    "Current": "I",
    "Charge": "Q",
    "Flux": "Phi",
    "Magneto_Motive_Force": "MMF",
    "Temperature": "Temp",
    "Power": "Pwr",
    "Position": "Pos",
    "Velocity": "Vel",
    "Force": "F",
    "Angle": "Theta",
    "Angular_Velocity": "Omega",
    "Angular_Force": "Tau",
}
"""The function that reads each nature."""

DISCIPLINES = {
    "electrical": {"potential": "Voltage", "flow": "Current"},
    "voltage": {"potential": "Voltage"},
    "current": {"flow": "Current"},
    "magnetic": {"potential": "Magneto_Motive_Force", "flow": "Flux"},
    "thermal": {"potential": "Temperature", "flow": "Power"},
    "kinematic": {"potential": "Position", "flow": "Force"},
    "kinematic_v": {"potential": "Velocity", "flow": "Force"},
    "rotational": {"potential": "Angle", "flow": "Angular_Force"},
    "rotational_omega": {"potential": "Angular_Velocity", "flow": "Angular_Force"},
}
