"""One file or folder for each analysis."""
