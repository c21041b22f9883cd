"""Benchmarks, and the workloads that they share with the tests."""
