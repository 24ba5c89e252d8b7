"""Says why a `TextkinClassifier` cannot be loaded if its pickle still names this module."""

raise ImportError(
    "This TextkinClassifier was pickled by an earlier release of textkin, and cannot be loaded. "
    "Fit it again. To keep a model across releases, use a Project or an exported folder."
)
