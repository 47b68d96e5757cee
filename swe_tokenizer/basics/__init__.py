"""What every layer needs and none owns: argument checks, small files, and the cycle collector."""
