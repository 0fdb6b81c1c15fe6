"""The speed benchmark's contenders. Each runs in a process of its own."""
