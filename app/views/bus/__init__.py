"""The bus route: a strip of the line, a time–distance diagram and an arrivals board."""

from dust_app.views.bus.view import BusView

__all__ = ["BusView"]
