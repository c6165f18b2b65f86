"""Users' patterns as the analyses take them: viewed in chunks, scaled, and reduced to their span."""
