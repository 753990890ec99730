"""The unit of length in a LAS file's coordinate reference system."""

import math
from contextlib import suppress
from functools import lru_cache

import laspy
import pyproj
from laspy.vlrs.known import GeoKeyDirectoryVlr, WktCoordinateSystemVlr
from pyproj import CRS

# GeoTIFF's keys, and its values for the model.
_MODEL, _GEODETIC, _PROJECTED, _LINEAR_UNIT = 1024, 2048, 3072, 3076
_VERTICAL, _VERTICAL_UNIT = 4096, 4099
_PROJECTION, _GEOGRAPHIC = 1, 2


def read_unit(header: laspy.LasHeader) -> tuple[float, float, float] | None:
    """Metres in a unit along x, y and z, with NaN for degrees. By default z follows x."""
    records = [*header.vlrs, *(header.evlrs or ())]
    texts = [record.string for record in records if isinstance(record, WktCoordinateSystemVlr)]
    keys = {
        key.id: key.value_offset
        for record in records
        if isinstance(record, GeoKeyDirectoryVlr)
        for key in record.geo_keys
        if not key.tiff_tag_location
    }
    sources = [_of_keys(keys), _of_system(texts[0] if texts else None)]
    if header.global_encoding.wkt:  # says which of the two holds
        sources.reverse()
    across, up = (first or second for first, second in zip(*sources, strict=True))
    if across is None:
        return None
    return across, across, up or (1.0 if math.isnan(across) else across)


def _of_keys(keys: dict[int, int]) -> tuple[float | None, float | None]:
    # Beside a projection, the geodetic system is only its datum.
    system = _PROJECTED if keys.get(_MODEL) == _PROJECTION or _PROJECTED in keys else _GEODETIC
    across, up = _of_system(keys.get(system))
    if keys.get(_MODEL) == _GEOGRAPHIC:
        across = math.nan
    else:
        across = _of_unit(keys.get(_LINEAR_UNIT)) or across
    return across, _of_unit(keys.get(_VERTICAL_UNIT)) or _of_system(keys.get(_VERTICAL))[1] or up


@lru_cache
def _of_system(system: str | int | None) -> tuple[float | None, float | None]:
    """The horizontal and the vertical unit of a WKT text or an EPSG code."""
    if not system:
        return None, None
    across = up = None
    with suppress(pyproj.exceptions.CRSError):  # a user-defined or damaged system tells nothing
        # The constructor would take a PROJ string too, and open the files that it names.
        crs = CRS.from_wkt(system) if isinstance(system, str) else CRS.from_epsg(system)
        for axis in crs.axis_info:
            if not 0 < axis.unit_conversion_factor < math.inf:
                return None, None
            if axis.direction in ("up", "down"):
                up = axis.unit_conversion_factor
            else:
                across = math.nan if crs.is_geographic else axis.unit_conversion_factor
    return across, up


@lru_cache
def _of_unit(code: int | None) -> float | None:
    units = pyproj.get_units_map("EPSG", "linear").values() if code else ()
    return next((unit.conv_factor for unit in units if unit.code == str(code)), None)
