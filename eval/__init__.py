"""Benchmarks. Each is run as `python -m eval.NAME DATA`; docs/performance.md says what they need."""
