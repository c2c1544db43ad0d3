"""One module per verb. Each imports its work only when called, so that --help is instant."""
