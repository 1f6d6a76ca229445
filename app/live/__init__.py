"""The parts of the live page: a run, its frames, its controls and its charts."""
