"""The battery-room paper's six learners. Each is a frozen set of settings, by default the published ones.

`training.train` runs any of them on any `environment.Environment`.
"""
