"""The station: a map of the hall."""

from dust_app.views.station.view import StationView

__all__ = ["StationView"]
