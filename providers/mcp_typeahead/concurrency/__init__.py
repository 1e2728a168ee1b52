"""Deadlines, queues, background tasks, threads and worker processes."""
