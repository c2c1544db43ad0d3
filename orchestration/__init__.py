"""Settings, Dagster definitions and the command line."""
