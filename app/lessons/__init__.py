"""Lessons: text files in which a student predicts, runs, meets a challenge and explains."""
