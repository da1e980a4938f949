"""What runs in a job's supervisor, which outlives the engine. It needs only the standard library."""
