import psutil
import pytest

from bench.core import ram


@pytest.mark.parametrize("version", [0, 1])
def test_a_containers_limit_counts(tmp_path, monkeypatch, version):
    files = (tmp_path / "second", tmp_path / "first")
    monkeypatch.setattr(ram, "_LIMITS", files)
    files[version].write_text("max\n")
    assert ram.memory_limit() == psutil.virtual_memory().total
    assert ram.available_memory() > 1000
    files[version].write_text("1000\n")
    assert (ram.memory_limit(), ram.available_memory()) == (1000, 0)


def test_a_limit_on_a_parent_of_the_processs_own_group_counts(tmp_path, monkeypatch):
    (tmp_path / "slurm" / "job" / "step").mkdir(parents=True)
    (tmp_path / "slurm" / "job" / "memory.max").write_text("2000\n")
    (tmp_path / "slurm" / "job" / "step" / "memory.max").write_text("max\n")
    (tmp_path / "cgroup").write_text("3:cpu:/other\n0::/slurm/job/step\n")
    monkeypatch.setattr(ram, "_LIMITS", (tmp_path / "memory.max",))
    monkeypatch.setattr(ram, "_OWN_GROUPS", tmp_path / "cgroup")
    assert ram.memory_limit() == 2000
