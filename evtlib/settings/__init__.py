"""evaluation.toml: its schema, and reading and editing the file."""
