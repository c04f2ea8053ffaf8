"""Small parts that every layer uses: errors, seeds, names, settings and plugins."""
