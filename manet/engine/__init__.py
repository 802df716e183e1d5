"""Running configs on mmengine, and what mmengine lacks for that."""
