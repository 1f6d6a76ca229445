"""Serving a whole class from one machine: the join code, the address, and a process for each core."""
