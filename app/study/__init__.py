"""The parts of the "How much data?" page."""
