"""RecEraser (Chen, Sun, Zhang and Ding 2022)."""
