"""The DustLab engine: models, sensors, filters and the one loop that joins them."""
