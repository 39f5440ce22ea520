"""Studies that reproduce a paper, each run by `python -m bench reproduce NAME`."""
