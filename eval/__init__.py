"""Benchmarks. Each is run as `python -m eval.NAME DATA`; see docs/performance.md."""
