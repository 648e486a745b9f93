"""Changes one statement of a solution, on its syntax tree: a slip, or a rounding."""

import ast
import copy
import difflib
import math
from dataclasses import dataclass

OPERATORS = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div, ast.Add],
    ast.Div: [ast.Mult, ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.MatMult: [ast.Mult],
    ast.Lt: [ast.Gt],
    ast.Gt: [ast.Lt],
    ast.LtE: [ast.GtE],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.Or: [ast.And],
}
CONSTANTS = {
    0.975: [0.95, 0.995, 0.025],
    0.95: [0.9, 0.975, 0.05],
    0.05: [0.5, 0.1, 0.025],
    0.025: [0.05, 0.25],
    0.5: [2, 1],
    1000: [100],
}
# Functions, attributes and strings that are taken for one another.
CONFUSED = [
    ("sum", "mean"),
    ("mean", "median"),
    ("std", "var"),
    ("min", "max"),
    ("argmin", "argmax"),
    ("idxmin", "idxmax"),
    ("sqrt", "square", "log"),
    ("cov", "corr"),
    ("cov", "corrcoef"),
    ("ones", "zeros"),
    ("sf", "cdf", "pdf"),
    ("ppf", "isf", "cdf"),
    ("normal", "uniform"),
    ("randn", "rand"),
    ("standard_normal", "random"),
    ("scatter", "plot"),
    ("regplot", "residplot"),
    ("slope", "intercept"),
    ("rvalue", "pvalue"),
    ("stderr", "intercept_stderr"),
    ("params", "bse", "tvalues"),
    ("resid", "fittedvalues", "resid_pearson"),
    ("rsquared", "rsquared_adj"),
    ("scale", "ssr", "ess"),
    ("mse_resid", "mse_model", "mse_total"),
    ("df_resid", "df_model", "nobs"),
    ("se_mean", "se_obs"),
    ("mean", "mean_se"),
    ("obs_ci_lower", "mean_ci_lower"),
    ("obs_ci_upper", "mean_ci_upper"),
    ("x", "y"),
    ("y", "fit", "res"),
    ("y", "residual"),
    ("estimate", "se"),
    ("x3", "x1", "x4", "y3"),
    ("y3", "y1"),
    ("x_a", "x_b"),
    ("y_a", "y_b"),
    ("tip", "total_bill", "size"),
    ("reject", "do not reject"),
    ("interpolation", "extrapolation"),
    ("s_e", "se_mean", "se_beta1"),
    ("curve", "unequal variance", "dependence", "skew", "influential point", "none"),
]


@dataclass(frozen=True)
class Mutation:
    kind: str
    question: str
    before: str  # the whole cell
    after: str

    def __str__(self):
        lines = difflib.ndiff(self.before.splitlines(), self.after.splitlines())
        changed = [f"    {line}" for line in lines if line[0] in "+-"]
        return "\n".join([f"  {self.kind}, in the cell for {self.question}:", *changed])


@dataclass(frozen=True)
class Scope:
    """What sort of thing each name holds, such as "number", around one top-level statement."""

    before: dict
    after: dict
    examples: dict  # the names that the worked examples left behind


def slip(answers, scopes, rng):
    """One slip. Its kind is drawn first, so that kinds with many places do not crowd out others."""
    while True:
        question = rng.choice(list(answers))
        tree = ast.parse(answers[question])
        options = {}
        for statement, scope in zip(tree.body, scopes[question], strict=True):
            for node in _nodes(statement):
                for kind, new in [*_changes(node), *_other_names(node, statement, scope)]:
                    options.setdefault(kind, []).append((node, new))
        # A cell that only types a word has one kind, and would otherwise be drawn too often.
        if rng.random() < len(options) / 4:
            kind = rng.choice(sorted(options))
            mutation = _mutation(kind, question, tree, *rng.choice(options[kind]))
            if mutation.after != mutation.before:
                return mutation


def rounding(answers, question, name, figures, size=None):
    """Round what the cell leaves in `name`.

    Given the `size` of its largest entry, it gets so many decimal places, as most students do it.
    """
    tree = ast.parse(answers[question])
    if size:
        form = f"np.round(%s, {figures - 1 - math.floor(math.log10(size))})"
    else:
        form = f"float(format(%s, '.{figures}g'))"
    last = next(s for s in reversed(tree.body) if name in _names(s, ast.Store) or _fills(s, name))
    kind = f"rounded to {figures} figures"
    if isinstance(last, ast.Assign) and isinstance(last.targets[0], ast.Name):
        rounded = _parsed(form % ast.unparse(last.value)).value
        return _mutation(kind, question, tree, last.value, rounded)
    before = ast.unparse(tree)
    tree.body.insert(tree.body.index(last) + 1, _parsed(f"{name} = {form % name}"))
    return Mutation(kind, question, before, ast.unparse(tree))


def _fills(statement, name):
    return isinstance(statement, ast.For) and any(
        text in ast.unparse(statement) for text in (f" {name}.append(", f" {name}[k] =")
    )


def _mutation(kind, question, tree, node, new):
    changed = copy.deepcopy(tree, {id(node): new})  # the memo puts `new` wherever `node` was
    return Mutation(
        kind, question, ast.unparse(tree), ast.unparse(ast.fix_missing_locations(changed))
    )


def _nodes(node):
    """Like `ast.walk`, but not into the wording of labels, which no marker could judge."""
    yield node
    is_label = isinstance(node, ast.Expr) and _called(node.value).endswith(("label", "labels"))
    if not (is_label and isinstance(node.value.func.value, ast.Name)):
        for child in ast.iter_child_nodes(node):
            if not (isinstance(child, ast.keyword) and child.arg.endswith("label")):
                yield from _nodes(child)


def _changes(node):
    match node:
        case ast.BinOp(left, op, right):
            yield from _operators(node, op)
            yield "term or factor dropped", left
            if isinstance(op, ast.Add | ast.Mult):
                yield "term or factor dropped", right
            else:
                yield "order swapped", ast.BinOp(right, op, left)
            if isinstance(left, ast.BinOp) and _binds_less(left.op, op):
                moved = ast.BinOp(left.left, left.op, ast.BinOp(left.right, op, right))
                yield "brackets dropped", moved
            if isinstance(right, ast.BinOp) and not isinstance(op, ast.Add):
                moved = ast.BinOp(ast.BinOp(left, op, right.left), right.op, right.right)
                if not _binds_less(op, right.op):
                    yield "brackets dropped", moved
        case ast.AugAssign(target, op, value):
            yield from _operators(node, op)
            yield "operator", ast.Assign([target], value)
        case ast.BoolOp(op):
            yield from _operators(node, op)
        case ast.Compare(_, [op, *others]):
            for other in OPERATORS.get(type(op), []):
                yield "operator", _with(node, ops=[other(), *others])
        case ast.UnaryOp(ast.USub(), operand):
            yield "operator", operand
        case ast.Constant(bool(value)):
            yield "constant", ast.Constant(not value)
        case ast.Constant(int(value) | float(value)):
            for other in CONSTANTS.get(value, [value + 1, abs(value - 1)]):
                yield "constant", ast.Constant(other)
        case ast.Constant(str(value)):
            for other in _confused_with(value):
                yield "word or column", ast.Constant(other)
        case ast.Attribute(_, attribute):
            for other in _confused_with(attribute):
                yield "function or attribute", _with(node, attr=other)
        case ast.Call():
            yield from _call_changes(node)
        case ast.Expr(ast.Call()):
            yield "call dropped", ast.Pass()
        case ast.Return(value):
            yield "call dropped", ast.Expr(ast.Call(ast.Name("print"), [value], []))


def _call_changes(call):
    arguments, keywords = call.args, call.keywords
    if len(arguments) == 1 and not isinstance(arguments[0], ast.GeneratorExp):
        yield "call dropped", arguments[0]
    if not arguments and isinstance(call.func, ast.Attribute):
        yield "call dropped", call.func.value
        yield "call dropped", call.func
    if isinstance(call.func, ast.Name) and call.func.id in ("sum", "min", "max"):
        other = {"sum": "np.mean", "min": "max", "max": "min"}[call.func.id]
        values = [
            ast.ListComp(a.elt, a.generators) if isinstance(a, ast.GeneratorExp) else a
            for a in arguments
        ]
        yield "function or attribute", ast.Call(_parsed(other).value, values, [])
    if len(arguments) > 1:
        yield "order swapped", _with(call, args=[arguments[1], arguments[0], *arguments[2:]])
        yield "argument dropped", _with(call, args=arguments[:-1])
    for keyword in keywords:
        if keyword.arg != "ci":  # without it seaborn only takes longer
            others = [other for other in keywords if other is not keyword]
            yield "argument dropped", _with(call, keywords=others)


def _other_names(node, statement, scope):
    if not (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)):
        return
    local = _names(statement, ast.Store) | {
        a.arg for a in ast.walk(statement) if isinstance(a, ast.arg)
    }
    if isinstance(statement, ast.Assign):
        local -= {name for target in statement.targets for name in _names(target, ast.Store)}
    if node.id in local:
        for other in sorted(local - {node.id, "_"}):
            yield "name", ast.Name(other)
    elif sort := scope.after.get(node.id):
        for other in scope.before:
            if other != node.id and scope.before[other] == sort:
                yield "name", ast.Name(other)
        examples = [name for name in scope.examples if scope.examples[name] == sort]
        for other in difflib.get_close_matches(node.id, examples, n=2, cutoff=0):
            yield "name from the example", ast.Name(other)


def _operators(node, op):
    return [("operator", _with(node, op=other())) for other in OPERATORS.get(type(op), [])]


def _binds_less(one, other):
    rank = {ast.Add: 0, ast.Sub: 0, ast.Pow: 2}
    return rank.get(type(one), 1) < rank.get(type(other), 1)


def _confused_with(word):
    return [other for family in CONFUSED if word in family for other in family if other != word]


def _called(node):
    return getattr(node.func, "attr", "") if isinstance(node, ast.Call) else ""


def _names(node, context):
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def _parsed(source):
    return ast.parse(source).body[0]


def _with(node, **fields):
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed
