"""Skills that live in a project's own repository, beside `skillforge.lock`."""
