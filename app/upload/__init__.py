"""The page for a visitor's own files."""
