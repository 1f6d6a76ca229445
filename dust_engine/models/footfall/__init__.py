"""Town footfall: cameras count who passes, and the filter infers how many are in town, and where."""

from dust_engine.models.footfall.model import Footfall

__all__ = ["Footfall"]
