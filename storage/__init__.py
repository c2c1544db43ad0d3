"""Every object read, every file written and all SQL."""
