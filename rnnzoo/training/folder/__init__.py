"""What a run writes to disk, so that it can resume and overwrites nothing."""
