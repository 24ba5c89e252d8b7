"""The Celery queue. No other package imports Celery."""
