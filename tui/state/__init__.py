"""What the UI knows, kept current from the engine. Nothing here draws."""
