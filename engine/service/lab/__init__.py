"""The lab in the engine: comparisons whose replicates are real runs."""
