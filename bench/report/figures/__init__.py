"""The report's figures. Call these inside `paper_style()`."""
