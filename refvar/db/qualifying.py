"""Points a user's query at refvar's schema, where a search path cannot be relied on."""

import sqlglot
from sqlglot import exp

from refvar.db.connection import Store, identifier
from refvar.errors import RefvarError


def _homes(store: Store, feature_set: str | None) -> dict[str, str]:
    """Where each table, view and macro of refvar's is."""
    database = identifier(store.value("SELECT current_database()"))
    homes: dict[str, str] = {}
    for schema in (store.schema, store.schema_of(feature_set)):
        names = """SELECT table_name FROM information_schema.tables
            WHERE table_catalog = current_database() AND table_schema = ?"""
        homes |= {name.lower(): f"{database}.{identifier(schema)}." for name in store.column(names, [schema])}
    return homes | {
        f"{macro}()": f"{database}.{identifier(store.schema)}." for macro in ("jsd", "entropy_bits")
    }


def _is_cte(table: exp.Table) -> bool:
    """Whether a CTE of this name is in scope. A CTE does not see itself, nor those after it."""
    node: exp.Expr = table
    while node.parent is not None:
        node, child = node.parent, node
        if isinstance(node, exp.With):
            visible = node.expressions if node.recursive else node.expressions[: child.index]
        else:
            clause = node.args.get("with_")
            visible = clause.expressions if clause is not None and clause is not child else []
        if any(cte.alias.lower() == table.name.lower() for cte in visible):
            return True
    return False


def _is_created(table: exp.Table) -> bool:
    holder = table.parent if isinstance(table.parent, exp.Schema) else table
    return isinstance(holder.parent, exp.Create | exp.Drop | exp.Insert | exp.Delete | exp.Update | exp.Alter)


def qualified(store: Store, query: str, feature_set: str | None) -> str:
    """The query with the schema written before refvar's names. Nothing else in its text changes."""
    if feature_set is None and store.schema == "main":
        return query
    try:
        statements = [statement for statement in sqlglot.parse(query, read="duckdb") if statement]
    except sqlglot.errors.SqlglotError:
        statements = [exp.Command()]
    if feature_set is not None:
        store.check_feature_set(feature_set)
        if any(isinstance(statement, exp.Command) for statement in statements):
            raise RefvarError(
                f"Cannot find the views in this query. Write {store.schema_of(feature_set)}.VIEW in it."
            )
    homes, prefixes = _homes(store, feature_set), {}
    for node in (node for statement in statements for node in statement.walk()):
        if isinstance(node, exp.Table) and not node.db and node.name.lower() in homes:
            if not _is_cte(node) and not _is_created(node):
                prefixes[node.this.meta["start"]] = homes[node.name.lower()]
        elif (
            isinstance(node, exp.Anonymous)
            and f"{node.name.lower()}()" in homes
            and not isinstance(node.parent, exp.Dot)
        ):
            prefixes[node.meta["start"]] = homes[f"{node.name.lower()}()"]
    for start in sorted(prefixes, reverse=True):
        query = query[:start] + prefixes[start] + query[start:]
    return query
