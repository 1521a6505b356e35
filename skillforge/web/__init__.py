"""The local review page: parse a request, call `Library`, render. It needs the `web` extra."""
