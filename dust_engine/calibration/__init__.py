"""Screening and fitting a model's parameters. Nothing here knows any model by name."""
