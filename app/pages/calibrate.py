"""Calibrate: screen a model's parameters, and fit those that matter."""

from functools import partial

from dust_app.study import analysis_page

build = partial(analysis_page.build, "calibrate")
