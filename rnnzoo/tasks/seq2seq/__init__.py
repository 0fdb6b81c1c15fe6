"""Sequence to sequence: translation, and other text-to-text tasks."""
