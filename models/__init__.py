"""Log import, fitted plants, learners, evaluation, ONNX export and the shipped policies."""

import os

# These networks are too small to share between threads: one is faster, and `jobs` fills the other cores.
os.environ.setdefault("PJRT_NPROC", "1")
