"""Steps that several filters share."""
