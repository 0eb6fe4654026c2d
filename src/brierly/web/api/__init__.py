"""The HTTP API: JSON for pipelines, and metrics for Prometheus."""
