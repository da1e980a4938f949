"""Takes results away: the report, a table of nodes, and a whole run as one file."""
