import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from patchq.job import shared_files
from patchq.workspace import map_file, series_file
from tests.workspace.samples import MAP, SERIES, parse_map, parse_series

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "file-formats.md").read_text(encoding="utf-8")
READERS = [("upstream-map", map_file), ("series", series_file)]


def load(name):
    return json.loads((DOCS / "schemas" / f"{name}.schema.json").read_bytes())


def keys_in(schema):
    if not isinstance(schema, dict):
        return set()
    own = {tuple(schema["properties"])} if "properties" in schema else set()
    return own.union(*map(keys_in, schema.values()))


def keys_read_by(module):
    return {keys for name, keys in vars(module).items() if name.endswith("_KEYS")} - {map_file.LOCAL_KEYS}


@pytest.mark.parametrize(("name", "module"), READERS)
def test_schemas_and_manual_have_the_readers_keys(name, module):
    assert keys_in(load(name)) == keys_read_by(module)
    assert [
        key for keys in keys_read_by(module) for key in keys if not re.search(f"[`.]{key}`", MANUAL)
    ] == []


@pytest.mark.parametrize(("name", "text"), [("upstream-map", MAP), ("series", SERIES)])
def test_schemas_accept_good_files_and_flag_typos(name, text):
    Draft202012Validator.check_schema(load(name))
    validator = Draft202012Validator(load(name))
    validator.validate(yaml.safe_load(text))
    assert not validator.is_valid(yaml.safe_load(text.replace("url:", "uri:")))


def test_the_manuals_examples_can_be_read():
    examples = dict(re.findall(r"```yaml\n# (\S+)\n(.*?)```", MANUAL, re.DOTALL))
    assert list(parse_map(examples["upstream-map.yaml"]).projects) == ["pytorch", "MIOpen"]
    assert len(parse_series(examples["series.yaml"]).patches) == 3


def test_the_schema_of_a_shared_job():
    Draft202012Validator.check_schema(load("job"))
    assert keys_in(load("job")) == {*keys_read_by(shared_files), series_file.BASE_KEYS}
    (example,) = re.findall(r"```yaml\n(.*?)```", (DOCS / "sharing.md").read_text("utf-8"), re.DOTALL)
    validator = Draft202012Validator(load("job"))
    validator.validate(yaml.safe_load(example))
    for right, typo in (("decision: drop", "decision: dorp"), ("resolved:", "resolve:")):
        assert not validator.is_valid(yaml.safe_load(example.replace(right, typo)))
