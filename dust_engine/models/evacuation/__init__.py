"""Flood evacuation: shelters count who arrives, and the filter forecasts who will still be at home."""

from dust_engine.models.evacuation.model import Evacuation

__all__ = ["Evacuation"]
