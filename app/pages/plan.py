"""Plan: forecast, and compare a change with the baseline."""

from functools import partial

from dust_app.study import analysis_page

build = partial(analysis_page.build, "plan")
