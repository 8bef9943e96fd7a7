"""One module per stage, and the `outfit` command."""
