"""The HTTP API and the pages. docs/web.md describes them."""
