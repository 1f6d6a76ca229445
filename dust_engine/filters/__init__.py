"""Filters, one file each, and the steps that they share."""
