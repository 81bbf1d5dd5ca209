"""Files that people edit keep their meaning when a number gains quotes or a keyword a full stop."""

import pytest

from indoubt.core.errors import BadInput
from indoubt.formats import swagger
from indoubt.tools.contract.validation import load
from indoubt.tools.regression.reading import read_scenario


def test_a_contracts_quoted_number_is_a_number(tmp_path):
    def samples(written):
        (tmp_path / "c.yaml").write_text(f"openapi: 3.1.0\npaths:\n  /a:\n    get:\n      x-samples: {written}\n")
        return load(tmp_path / "c.yaml").operations[0].data["x-samples"]

    assert samples("'12'") == 12
    with pytest.raises(BadInput, match="must be a whole number"):
        samples("'1.5'")


def test_a_scenarios_symptom_and_count_are_read_as_meant(tmp_path):
    text = "version: 1\ntest: a.py::test_a\nsymptom: Diverged.\nschedule: none\nsource: {rows: '3'}\n"
    (tmp_path / "a.indoubt.yaml").write_text(text)
    scenario = read_scenario(tmp_path / "a.indoubt.yaml")
    assert (scenario.symptom, scenario.source) == ("diverged", {"rows": 3})


@pytest.mark.parametrize("place", ["Body", " body ", "body."])
def test_a_swagger_body_is_found_however_its_place_was_typed(place):
    operation = {"parameters": [{"in": place, "name": "body", "schema": {"type": "object"}}]}
    read = swagger.as_openapi_3({"swagger": "2.0", "paths": {"/a": {"post": operation}}})["paths"]["/a"]["post"]
    assert (read["parameters"], read["requestBody"]["content"]) == (
        [],
        {"application/json": {"schema": {"type": "object"}}},
    )
