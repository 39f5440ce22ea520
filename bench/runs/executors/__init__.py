"""Executors decide where jobs are run: in this process, in workers, or on a cluster."""
