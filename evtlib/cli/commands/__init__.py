"""One module for each command, with `add_arguments` and `run_command`. See `parser.COMMANDS`."""
