import { existsSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { type Folder, list, readText } from "./folder.ts";

const TEST_FILE = /^(test_.*|.*_test|tests)\.py$/;
const PROJECT_FILES = ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "requirements.txt"];
const SAMPLED_TESTS = 20;

export function python(folder: Folder): string | undefined {
  // A folder of tests is not a project: its command belongs to the folder above.
  const isTop = folder.upwards.length === 1;
  const isInner = folder.has("__init__.py") || /^tests?$/.test(basename(folder.path));
  if (!isTop && !folder.has(...PROJECT_FILES) && (isInner || hasProjectAbove(folder))) return undefined;

  const settings = [...PROJECT_FILES, "requirements-dev.txt"].map(folder.read).join("\n");
  const configured = folder.has("pytest.ini", "conftest.py") || /^\[(tool[.:])?pytest\b/m.test(settings);
  const home = ["tests", "test", "."].find((name) => testsIn(join(folder.path, name), name !== ".").length > 0);
  const interpreter = interpreterOf(folder);
  if (configured) return `${interpreter} -m pytest`;
  if (folder.has("manage.py") && !/\bpytest\b/.test(settings)) return `${interpreter} manage.py test`;
  if (home === undefined) return undefined;

  const tests = testsIn(join(folder.path, home), home !== ".");
  const texts = tests.slice(0, SAMPLED_TESTS).map(readText);
  const needsPytest = texts.some(
    (text) => /\bpytest\b|^(async )?def test_/m.test(text) || !/TestCase|unittest/.test(text),
  );
  if (needsPytest || /\bpytest\b/.test(settings)) return `${interpreter} -m pytest`;
  // Discovery from the top enters packages only.
  const start = home === "." || existsSync(join(folder.path, home, "__init__.py")) ? "" : ` -s ${home}`;
  const pattern = tests.some((path) => basename(path).startsWith("test")) ? "" : " -p '*_test.py'";
  return `${interpreter} -m unittest discover${start}${pattern}`;
}

function hasProjectAbove({ upwards }: Folder): boolean {
  return upwards.slice(1).some((path) => PROJECT_FILES.some((name) => existsSync(join(path, name))));
}

function testsIn(path: string, withSubfolders: boolean): string[] {
  return list(path).flatMap((name) => {
    if (TEST_FILE.test(name)) return [join(path, name)];
    return withSubfolders && !name.includes(".") ? testsIn(join(path, name), false) : [];
  });
}

/** A virtualenv is named by a relative path, so that the workspace's copy runs and not the source's. */
function interpreterOf(folder: Folder): string {
  for (const path of folder.upwards) {
    const venv = [".venv", "venv", "env", ".env"].find((name) => existsSync(join(path, name, "pyvenv.cfg")));
    if (venv) return relative(folder.path, join(path, venv, "bin", "python"));
    if (existsSync(join(path, "uv.lock"))) return "uv run python";
    if (existsSync(join(path, "poetry.lock"))) return "poetry run python";
  }
  return "python3";
}
