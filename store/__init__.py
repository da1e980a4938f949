"""Records, migrations, queries and the event log."""
