"""Long runs that stay outside CI: speed, soak, fuzzing and the figures in the manual."""
