"""The gradebook's own copy of each notebook: its cells, their points and their hidden tests."""

import json

from sqlalchemy import Connection, select

from betahat.nbgrader_io import tables
from betahat.nbgrader_io.records import MasterCell, MasterNotebook
from betahat.nbgrader_io.tables import AssignmentRows, insert_rows, update_rows


def read_masters(connection: Connection, assignment_id: str) -> dict[str, MasterNotebook]:
    query = select(tables.notebook).where(tables.notebook.c.assignment_id == assignment_id)
    return {
        row.name: MasterNotebook(json.loads(row.kernelspec or "{}"), _cells(connection, row.id))
        for row in sorted(connection.execute(query), key=lambda row: row.name)
    }


def _cells(connection: Connection, notebook_id: str) -> dict[str, MasterCell]:
    base, sources = tables.base_cell, tables.source_cell
    kinds = _cell_ids(connection, notebook_id)
    points: dict[str, float] = {}
    for table in (tables.task_cells, tables.grade_cells):
        query = select(base.c.name, table.c.max_score).join(table, table.c.id == base.c.id)
        for name, score in connection.execute(query.where(base.c.notebook_id == notebook_id)):
            points[name] = score
    return {
        row.name: MasterCell(
            cell_type=row.cell_type,
            source=row.source or "",
            checksum=row.checksum,
            locked=row.locked,
            kinds=frozenset(kind for name, kind in kinds if name == row.name),
            points=points.get(row.name),
        )
        for row in connection.execute(select(sources).where(sources.c.notebook_id == notebook_id))
    }


def write_master(
    connection: Connection, assignment: str, assignment_id: str, name: str, master: MasterNotebook
) -> None:
    notebook_id = _write_notebook(connection, assignment_id, name, master)
    old = _cell_ids(connection, notebook_id)
    new = {}
    for grade_id, cell in master.cells.items():
        for kind in sorted(cell.kinds):
            table = tables.CELL_TABLES[kind]
            cell_id = new[grade_id, kind] = old.get((grade_id, kind)) or tables.new_id()
            graded = {"max_score": cell.points, "cell_type": cell.cell_type}
            values = graded if "max_score" in table.c else {}
            if (grade_id, kind) not in old:
                base = {"id": cell_id, "name": grade_id, "notebook_id": notebook_id, "type": kind}
                insert_rows(connection, tables.base_cell, [base])
                insert_rows(connection, table, [{"id": cell_id, **values}])
            elif values:
                update_rows(connection, table, {cell_id: values})
    for grade_id, kind in old.keys() - new.keys():
        added = {k: new[n, k] for n, k in new.keys() - old.keys() if n == grade_id}
        _remove_cell(connection, old[grade_id, kind], kind, added)
    rows = AssignmentRows(connection, assignment)
    rows.complete(list(rows.submissions()))


def _write_notebook(
    connection: Connection, assignment_id: str, name: str, master: MasterNotebook
) -> str:
    notebook, sources = tables.notebook, tables.source_cell
    notebook_id = connection.scalar(
        select(notebook.c.id).filter_by(assignment_id=assignment_id, name=name)
    )
    if notebook_id is None:
        notebook_id = tables.new_id()
        row = {"id": notebook_id, "name": name, "assignment_id": assignment_id}
        insert_rows(connection, notebook, [row])
    update_rows(connection, notebook, {notebook_id: {"kernelspec": json.dumps(master.kernelspec)}})
    connection.execute(sources.delete().where(sources.c.notebook_id == notebook_id))
    copied = ("cell_type", "source", "checksum", "locked")
    cells = [
        {"id": tables.new_id(), "name": grade_id, "notebook_id": notebook_id}
        | {column: getattr(cell, column) for column in copied}
        for grade_id, cell in master.cells.items()
    ]
    insert_rows(connection, sources, cells)
    return notebook_id


def _remove_cell(connection: Connection, cell_id: str, kind: str, added: dict[str, str]) -> None:
    """A cell that only changed its kind, say from answer to task, hands its marks on."""
    for table, kinds in tables.ROWS_FOR.items():
        its_rows = table.c.cell_id == cell_id
        if heir := next((added[k] for k in kinds if k in added), None):
            connection.execute(table.update().where(its_rows).values(cell_id=heir))
        else:
            connection.execute(table.delete().where(its_rows))
    for table in (tables.CELL_TABLES[kind], tables.base_cell):
        connection.execute(table.delete().where(table.c.id == cell_id))


def _cell_ids(connection: Connection, notebook_id: str) -> dict[tuple[str, str], str]:
    query = select(tables.base_cell).where(tables.base_cell.c.notebook_id == notebook_id)
    return {(row.name, row.type): row.id for row in connection.execute(query)}
