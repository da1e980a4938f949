"""One table in DuckDB: as its file holds it, then with typed values, and then measured or written clean."""
