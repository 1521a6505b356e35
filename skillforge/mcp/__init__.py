"""The library as tools for any client of the Model Context Protocol."""
