"""What a library does: bundles, forks, updates, the gate and reverts."""
