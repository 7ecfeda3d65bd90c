"""The demo: `day` runs the real daemon against simulated devices, and `screen` tells what happened."""
