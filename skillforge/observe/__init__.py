"""What agents did, read from their transcripts at no model cost: turns, signals and skill metrics."""
