"""Output files: validated before the work starts, and written atomically."""
