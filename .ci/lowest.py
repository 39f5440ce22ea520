"""Print the requirements of `make test-lowest`: each dependency at its lower bound."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
for requirement in (*project["dependencies"], *project["optional-dependencies"]["launchers"]):
    name, version = re.split("[>=,<]+", requirement)[:2]
    print(f"{name}=={version}")
print("hypothesis", "markdown-it-py", "pytest", "pytest-xdist", sep="\n")
