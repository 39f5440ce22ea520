"""Figures, tables, the page and the regression check. They read stored records and nothing else."""
