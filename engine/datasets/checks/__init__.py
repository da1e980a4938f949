"""What is wrong with measured tables, and how they refer to each other."""
