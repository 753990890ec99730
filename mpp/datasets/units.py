"""Scene models work in metres."""

import numpy as np

from mpp.errors import UserError, unknown
from mpp.io.cloud import Cloud
from mpp.io.units import UNITS


def in_metres(cloud: Cloud, units: str | None = None) -> np.ndarray:
    """Metres in one unit along the file's x, y and z, (3,): its own, else `units`, else 1."""
    if units is not None and units not in UNITS:
        raise unknown("unit", units, UNITS)
    if cloud.unit is None:
        return np.full(3, UNITS[units or "m"])
    stated = np.array(cloud.unit, np.float64)
    if np.isnan(stated).any():
        raise UserError(
            "Its coordinates are degrees of longitude and latitude, which are no lengths. "
            "Project it first, for example to UTM."
        )
    # The two feet differ by 2 in a million, and either name will do for both.
    if units is not None and not np.allclose(stated, UNITS[units], rtol=1e-5, atol=0):
        own = " and ".join(dict.fromkeys(map(_name, stated)))
        raise UserError(f"The file says that it is in {own}, not {units}. Leave --units out.")
    return stated


def _name(metres: float) -> str:
    name = min(UNITS, key=lambda name: abs(UNITS[name] - metres))
    return name if np.isclose(UNITS[name], metres) else f"units of {metres:g} m"
