"""A report as plots and tables, for a page or for one HTML file."""
