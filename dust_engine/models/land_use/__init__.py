"""Land use: jobs, households and floorspace settle over a city's zones, as in TRANUS, a year a tick."""

from dust_engine.models.land_use.model import LandUse

__all__ = ["LandUse"]
