"""Cross-validation, metrics, calibration, and the step from scores to predictions."""
