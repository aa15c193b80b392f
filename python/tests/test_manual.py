import re

from conftest import QUICK, ROOT, snakepit


def test_the_manuals_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").symlink_to(QUICK.parent)
    snakepit("export", QUICK, "--out=policy.onnx")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    for example in examples:
        exec(example.replace("100_000", "64"), {})  # noqa: S102
    assert len(examples) == 4 and capsys.readouterr().out.startswith("98\n")
