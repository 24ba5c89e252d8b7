"""The student of `--method fast`, a linear model that needs neither an encoder nor torch."""
