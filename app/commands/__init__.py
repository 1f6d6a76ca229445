"""One file for each subcommand of `dustlab`."""
