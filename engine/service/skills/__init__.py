"""Skills in the engine: their commands, the watch on their files, and what a run is told."""
