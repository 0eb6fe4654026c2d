"""More rows than fit in memory: map each batch to sums, on threads or a cluster, and merge."""
