"""Station crowd: people cross a concourse and step round each other."""

from dust_engine.models.station.model import Station

__all__ = ["Station"]
