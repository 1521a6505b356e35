"""The parts of reflection.py, learning.py and gate.py. They use skillforge through its API alone."""
