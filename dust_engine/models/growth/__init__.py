"""City growth: households move, builders build and prices follow, block by block, a year at a time."""

from dust_engine.models.growth.model import Growth

__all__ = ["Growth"]
