import pytest

import crosslu as cl

ROWS = ["quiero pagar la factura\tpagar", "dime mi saldo ahora\tsaldo"]


@pytest.mark.parametrize(
    "lines",
    [["pregunta del cliente\tintencion", *ROWS], ["pregunta del cliente\tmotivo", *ROWS, *ROWS]],
)
def test_an_unknown_header_of_a_tiny_table_is_no_row(lines, tmp_path):
    (tmp_path / "a.tsv").write_text("\n".join(lines), "utf-8")
    with pytest.raises(cl.InputError, match="if it is the header"):
        cl.load_corpus(tmp_path / "a.tsv")


def test_a_tiny_table_needs_no_header(tmp_path):
    (tmp_path / "a.tsv").write_text("\n".join(ROWS), "utf-8")
    assert [frame.intent for frame in cl.load_corpus(tmp_path / "a.tsv")[1]] == ["pagar", "saldo"]
