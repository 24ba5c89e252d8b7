"""This package holds the Celery queue. No other package imports Celery."""
