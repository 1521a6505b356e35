"""The parts of reflection.py. They use skillforge through its public API alone."""
