"""Join this library with another machine's."""
