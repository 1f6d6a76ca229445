"""No filter: the model runs on and ignores the data."""

from dust_engine.filter import Filter


class NoFilter(Filter):
    assimilates = False
