"""Records, options, array bundles and errors. No I/O."""
