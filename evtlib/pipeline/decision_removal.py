"""Removing leftover `stage.decide(...)` calls from a notebook before it is run and archived.

They do nothing in a report, and their reasons may concern another dataset.
"""

import ast
import re

_CALL = re.compile(r"\.decide\s*\(")
# From a comment that has the call to the end of its run of comment lines
_COMMENTED_CALL = re.compile(r"(?m)^[ \t]*#.*\.decide\s*\(.*\n?(?:[ \t]*#.*\n?)*")
_MAGIC = re.compile(r"(?m)^([ \t]*)[%!]")


def remove_decisions(source: str) -> str:
    """Return a cell's `source` without the calls, nor the string constants that they refer to."""
    if not _CALL.search(source):
        return source
    source = _COMMENTED_CALL.sub("", source)
    try:
        tree = ast.parse(_MAGIC.sub(r"\1#", source))
    except SyntaxError:  # the run reports it
        return source
    calls = [node for node in ast.walk(tree) if _is_decision(node)]
    names = {node.id for call in calls for node in ast.walk(call) if isinstance(node, ast.Name)}
    uses = [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]
    constants = [
        node
        for node in tree.body
        if isinstance(node, ast.Assign)
        and isinstance(node.value, ast.Constant)
        and (name := ast.unparse(node.targets[0])) in names
        and isinstance(node.value.value, str)
        and uses.count(name) == 2
    ]
    lines = source.encode().splitlines(keepends=True)  # AST columns count UTF-8 bytes
    statements = [node for node in (*calls, *constants) if isinstance(node, ast.stmt)]
    for node in sorted(statements, key=lambda n: (n.lineno, n.col_offset), reverse=True):
        assert node.end_lineno
        before = lines[node.lineno - 1][: node.col_offset]
        after = lines[node.end_lineno - 1][node.end_col_offset :]
        is_alone = not before and not after.lstrip().startswith(b";")
        lines[node.lineno - 1 : node.end_lineno] = [] if is_alone else [before + b"pass" + after]
    return b"".join(lines).decode().rstrip()


def _is_decision(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Call(ast.Attribute(attr="decide"))):
            return True
    return False
