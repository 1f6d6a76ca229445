"""One view for each model, in a file or folder of the model's name."""
