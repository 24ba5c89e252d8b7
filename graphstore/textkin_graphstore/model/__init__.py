"""These modules store trained models, with the files and checkpoints that they need."""
