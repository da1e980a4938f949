"""Users' own queries. They run in another process, on a copy of the tables that they name, and never on the store."""
