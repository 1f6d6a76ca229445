"""Growth forecast: households or people by zone, from zone totals or block tables, and how good it was."""

from dust_engine.analyses.forecast.analysis import GrowthForecast

__all__ = ["GrowthForecast"]
