"""The commands that the simulators add to the command line."""
