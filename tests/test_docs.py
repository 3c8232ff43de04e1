import csv
import re
from importlib import import_module
from pathlib import Path

import pytest

DOCS = Path(__file__).parent.parent / "docs"
COMMANDS = (DOCS / "commands.md").read_text(encoding="utf-8")


def extract_programs(page):
    """Its examples as one program; and if some need MXNet, also as one without them."""
    blocks = re.findall(r"^```python\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.M | re.S)
    portable = [block for block in blocks if not re.search(r"\b(mx|TreeBucketingModule)\b", block)]
    if portable:
        yield pytest.param("".join(portable), id=page)
    if portable != blocks:
        yield pytest.param("".join(blocks), id=f"{page}-with-mxnet", marks=pytest.mark.needs_mxnet)


@pytest.mark.parametrize(
    "program",
    [
        *extract_programs("api.md"),
        *extract_programs("own-cell.md"),
        *extract_programs("own-functions.md"),
        *extract_programs("inspect.md"),
        *extract_programs("benchmark.md"),
    ],
)
def test_the_examples_run_and_print_what_their_comments_say(program, run_python, tmp_path):
    done = run_python("-c", program, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    promised = re.findall(r"^print\(.*\)  # (.*)", program, re.M)
    assert promised
    assert set(promised) <= set(done.stdout.splitlines())


@pytest.mark.parametrize(("package", "name"), re.findall(r"\[`(\w+)\.(\w+)`\]\(#", COMMANDS))
def test_every_documented_flag_exists(package, name, capsys):
    section = COMMANDS.partition(f"\n## {name}\n")[2].partition("\n## ")[0]
    documented = set(re.findall(r"--[a-z][a-z-]*", re.sub(r"^dask .*", "", section, flags=re.M)))
    with pytest.raises(SystemExit):
        import_module(f"{package}.{name}").main(["--help"])
    assert documented
    assert documented <= set(re.findall(r"--[a-z][a-z-]*", capsys.readouterr().out))


def test_the_results_page_shows_the_tables_that_reproduce_wrote():
    page = (DOCS / "results.md").read_text(encoding="utf-8")
    files = [*DOCS.glob("results/iclr2018/*.csv"), *DOCS.glob("results/treesmu/*.csv")]
    assert len(files) == 8
    for file in files:
        for cell in csv.DictReader(file.read_text(encoding="utf-8").splitlines()):
            header, _, *rows = page.partition(f"### {cell['table']}\n\n")[2].partition("\n\n")[0].splitlines()
            (row,) = (row for row in rows if row.startswith(f"| {cell['row']} |"))
            text = row.split("|")[[title.strip() for title in header.split("|")].index(cell["column"])]
            if cell["mean"]:
                decimal_count = len((mean := text.split()[0]).partition(".")[2])
                assert float(mean) == pytest.approx(float(cell["mean"]), abs=0.501 * 10**-decimal_count)


@pytest.mark.parametrize("page", [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    prose = re.sub(r"`[^`\n]+`", "", page.read_text(encoding="utf-8"))  # `log[3](81)` is no link
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
