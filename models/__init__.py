"""Log import, fitted plants, learners, evaluation, ONNX export and the shipped policies."""
