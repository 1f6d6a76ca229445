"""Bus positions and the routes that they run on."""
