"""The subcommands of `mmeval`. Each module adds its own with `register`."""
