"""The patterns of cleaning. Compiling them takes time, so a rule set imports them only when it cleans."""
