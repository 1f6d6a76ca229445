"""A run as files: an HTML player, a GIF, an MP4, and each plot with its data. All read the live board."""
