"""Stories: scenes to walk through in a talk."""
