"""Tests of skills and of memory, and the trials that run them."""
