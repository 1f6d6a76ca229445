"""Bus route: GPS shows where buses are, and the filter infers queues, loads, traffic and arrivals."""

from dust_engine.models.bus.model import Bus

__all__ = ["Bus"]
