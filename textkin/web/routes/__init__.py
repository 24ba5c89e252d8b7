"""The routes, by subject. Each only checks a request and hands it to the layers below."""
