"""Layers whose weights are pretrained, or fitted apart from the network."""
