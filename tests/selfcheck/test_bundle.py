"""The code that a handout carries."""

import ast
import sys

from betahat.selfcheck.bundle import header, sources


def test_it_is_python_3_10_and_imports_only_itself_and_the_scientific_stack():
    files = sources()
    libraries = {*sys.stdlib_module_names, "numpy", "pandas", "matplotlib", "IPython"}
    for path, source in files.items():
        tree = ast.parse(source, feature_version=(3, 10))
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", None) or node.names[0].name
                if module.partition(".")[0] not in libraries:
                    assert f"{module.replace('.', '/')}.py" in files, (path, module)
                    assert node in tree.body, f"{path} imports {module} after the zip has gone"


def test_it_holds_nothing_that_knows_a_formula_or_marks():
    packages = {path.split("/")[1] for path in sources()}
    assert packages == {"__init__.py", "answers", "notebooks", "selfcheck"}


def test_it_uses_its_own_copy_and_leaves_an_installed_betahat_alone():
    def installed():
        return {name: m for name, m in sys.modules.items() if name.startswith("betahat")}

    before, path, names = installed(), list(sys.path), {}
    exec(header(), names)
    assert "selfcheck.zip" in names["_import"]("login").__file__
    assert (installed(), sys.path) == (before, path)
