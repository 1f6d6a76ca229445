"""The view of town footfall."""

from dust_app.views.footfall.view import FootfallView

__all__ = ["FootfallView"]
