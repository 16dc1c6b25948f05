"""Turns typed results into what a model or a program reads."""
