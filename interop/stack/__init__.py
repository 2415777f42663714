"""The systems that tidemark works with, installed into one folder and started on loopback.

Each server is a context manager, and fixtures.py offers them to pytest.
"""
