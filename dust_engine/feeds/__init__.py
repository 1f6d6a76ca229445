"""Live data: rows that are still arriving, handed to the same loop as a file's."""
