import psutil
import pytest

from bench import ram


@pytest.mark.parametrize("version", [0, 1])
def test_a_containers_limit_counts(tmp_path, monkeypatch, version):
    files = (tmp_path / "second", tmp_path / "first")
    monkeypatch.setattr(ram, "_LIMITS", files)
    files[version].write_text("max\n")
    assert ram.memory_limit() == psutil.virtual_memory().total
    assert ram.available_memory() > 1000
    files[version].write_text("1000\n")
    assert (ram.memory_limit(), ram.available_memory()) == (1000, 0)
