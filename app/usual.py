"""The scene that a command and its page both take when none is named."""

CAMERA_SCENE = "station-counts"
