"""The XML element behind a table in a Word document, to be put into another document.

Reported in https://github.com/python-openxml/python-docx/issues/1379
"""

import docx

NEEDS = ["docx"]


def build(tmp):
    table = docx.Document().add_table(rows=2, cols=2)
    for i, text in enumerate(["city", "rain", "Bergen", "2250"]):
        table.cell(*divmod(i, 2)).text = text
    return table._tbl


def check(obj):
    assert obj.col_count == 2
    target = docx.Document()
    target.element.body.insert(0, obj)
    rows = [[cell.text for cell in row.cells] for row in target.tables[0].rows]
    assert rows == [["city", "rain"], ["Bergen", "2250"]]
