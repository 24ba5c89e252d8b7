"""Work on a project that is never a job: backups, exports, comparisons and deletions."""
