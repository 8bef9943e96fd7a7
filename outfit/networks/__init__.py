"""Plain torch modules and their losses."""
