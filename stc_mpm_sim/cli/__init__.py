"""The `stc-mpm` command. Each subcommand imports the simulator only when it runs."""
