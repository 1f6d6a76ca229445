"""Assess: judge any model's forecast against what was observed."""

from functools import partial

from dust_app.study import analysis_page

build = partial(analysis_page.build, "assess")
