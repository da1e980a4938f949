"""What a model may see of the data, and what it adds: meanings, and readers for unknown formats."""
