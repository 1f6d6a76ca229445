"""Judging a forecast of counts by place against what was later observed."""
