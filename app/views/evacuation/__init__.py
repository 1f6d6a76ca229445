"""The view of an evacuation."""

from dust_app.views.evacuation.view import EvacuationView

__all__ = ["EvacuationView"]
