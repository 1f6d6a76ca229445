"""Questions that take many runs: how much data is needed, and where to put the cameras."""
