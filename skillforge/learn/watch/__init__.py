"""Corrections that came back: noticing that a person repeats a lesson, why, and what to do about it."""
