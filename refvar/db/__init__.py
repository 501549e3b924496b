"""The DuckDB file: connections, migrations, loading sources and keeping results."""
